"""The problem that a form describes. `Problem` judges it; here each complaint finds the field that it is about."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from optserver.core.curves import Curve
from optserver.core.errors import InputError, Mistake
from optserver.core.objectives import FittedCurve
from optserver.core.problem import Problem
from optserver.formats import variable_table
from optserver.runs import projects
from optserver.web.forms import cells, problem_showing
from optserver.web.forms import problem_fields as fields
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.problem_fields import Field

RANGE_KEYS = ("lower", "upper", "step", "log")
DECIDING = {f"solver.{f.key}": f for f in fields.SOLVER} | {f"run.{f.key}": f for f in fields.START}


def read_problem(post: QueryDict, base: Problem | None) -> Problem:
    """`base` is what the form was filled in from."""
    reader = _Reader(post)
    return reader.validated(
        reader.section("problem", fields.ABOUT, required=("name",))
        | {
            "importance": reader.classes(),
            "variables": reader.variables(base),
            "objectives": reader.objectives(base),
            "constraints": reader.table("constraints"),
            "outputs": reader.outputs(),
            "cases": reader.table("cases"),
            "fidelities": reader.table("fidelities"),
            "solver": reader.solver(base),
            "run": reader.run(base),
        }
    )


def read_start_settings(post: QueryDict, problem: Problem) -> dict[str, Any]:
    """The keys of `[run]` that the start form replaces."""
    reader = _Reader(post)
    settings = {"batch": None, "seed": None} | reader.section("run", fields.START, required=("budget",))
    reader.validated(dict(problem) | {"run": problem.run.to_dict() | settings})
    return settings


class _Reader:
    def __init__(self, post: QueryDict) -> None:
        self._post = post
        self._faults: list[Fault] = []
        self._rows: dict[str, list[int]] = {}  # a table's rows in the form, without the blank ones
        self._curve_rows: list[list[int]] = []  # those of each objective
        self._hidden: set[tuple[str, str]] = set()

    def section(self, section: str, listed: Iterable[Field], required: Iterable[str] = ()) -> dict[str, Any]:
        texts = {field: _tidy(self._post.get(f"{section}.{field.key}", "")) for field in listed}
        missing = [field.key for field, text in texts.items() if field.key in required and not text]
        self._faults += [Fault("is required", f"{section}.{key}") for key in missing]
        return self._entry(section, 0, texts)

    def table(self, section: str) -> list[dict[str, Any]]:
        return [self._entry(section, row, texts) for row, texts in self._filled_rows(section)]

    def variables(self, base: Problem | None) -> list[dict[str, Any]]:
        entries, before = [], {variable.name: variable.baseline for variable in (base.variables if base else ())}
        for row, texts in self._filled_rows("variables"):
            is_choice = any(field.key == "type" and text == "choice" for field, text in texts.items())
            hidden = RANGE_KEYS if is_choice else ("choices",)
            entry = self._entry("variables", row, {f: text for f, text in texts.items() if f.key not in hidden})
            text, choices, old = (
                entry.pop("baseline", ""),
                _listed(entry.get("choices")),
                before.get(entry.get("name", "")),
            )
            if old in choices and _tidy(cells.show(old)) == text:  # the text alone cannot tell "7075" from 7075
                entry["baseline"] = choices[choices.index(old)]
            elif text:
                named = {cells.show(choice): choice for choice in choices}
                read = variable_table.read_choice if is_choice else cells.read_number
                entry["baseline"] = named[text] if text in named else self._read(read, text, "variables.baseline", row)
            entries.append(entry)
        return entries

    def classes(self) -> dict[str, Any]:
        factors: dict[str, Any] = {}
        for entry, row in zip(self.table("importance"), self._rows["importance"], strict=True):
            if (name := entry.get("name", "")) in factors:
                self._faults.append(Fault("is used twice", "importance.name", row))
            self._faults += [Fault("is required", f"importance.{key}", row) for key in {"name", "factor"} - {*entry}]
            factors[name] = entry.get("factor")
        return factors

    def objectives(self, base: Problem | None) -> list[dict[str, Any]]:
        """Rows that share a name, and each give a curve, are one objective."""
        before = [(o, fitted) for o in (base.objectives if base else ()) for fitted in o.fitted_curves]
        stored = {problem_showing.stored_target_label(o, f): f.target for o, f in before if isinstance(f.target, Curve)}
        groups: dict[Any, dict[int, dict[str, Any]]] = {}
        for entry, row in zip(self.table("objectives"), self._rows["objectives"], strict=True):
            entry["target"] = stored.get(entry.get("target", ""), entry.get("target"))
            groups.setdefault(entry.get("name", row) if entry.keys() & {"curve", "sigma"} else row, {})[row] = entry
        self._curve_rows = [list(group) for group in groups.values()]
        self._rows["objectives"] = [rows[0] for rows in self._curve_rows]
        for name, group in groups.items():
            self._faults += _find_disagreements(name, group)
        listed = {o.name for o, _ in before if o.curves}
        return [_join_curves(list(group.values()), name in listed) for name, group in groups.items()]

    def outputs(self) -> list[dict[str, Any]]:
        """One field holds all the keys that say where an output stands."""
        return [(entry.pop("rule", None) or {}) | entry for entry in self.table("outputs")]

    def solver(self, base: Problem | None) -> dict[str, Any]:
        listed = [field for field in fields.SOLVER + fields.MORE_SOLVER if self._is_shown(field)]
        entry = self.section("solver", listed, required=problem_showing.SOLVER_KINDS)
        entry["manual"] = entry.pop("kind", None) == "manual"
        options = self.section("options", filter(self._is_shown, fields.OPTIONS))
        entry["options"] = {key.partition(".")[2]: value for key, value in options.items()}
        # Tidying must not turn an untouched field into a change, which would take the permission to set up code.
        for field in listed:
            if (before := getattr(base and base.solver, field.key, None)) is not None:
                sent = self._post.get(f"solver.{field.key}", "")
                entry |= {field.key: before} if _tidy(sent) == _tidy(field.kind.show(before)) else {}
        return entry

    def run(self, base: Problem | None) -> dict[str, Any]:
        """A hidden field keeps the value that it had, unless the rest of the problem now rules that out."""
        listed = fields.START + fields.MORE_RUN
        hidden = {field.key for field in listed if not self._is_shown(field)}
        self._hidden = {("run", key) for key in hidden}
        before = {key: value for key, value in (base.run.to_dict() if base else {}).items() if key in hidden}
        return before | self.section("run", filter(self._is_shown, listed), required=("budget",))

    def validated(self, data: dict[str, Any]) -> Problem:
        try:
            problem = Problem.from_dict(data)
            projects.check_problem(problem)
        except InputError as error:
            if ruled_out := {key for _, key in self._hidden & {mistake.place for mistake in error.mistakes}}:
                return self.validated(data | {"run": {k: v for k, v in data["run"].items() if k not in ruled_out}})
            unread = {self._unit(fault) for fault in self._faults}
            found = [self._fault(mistake, data) for mistake in error.mistakes]
            self._faults += [fault for fault in found if self._unit(fault) not in unread]
        if self._faults:
            raise Faults(list({(fault.field, fault.row): fault for fault in reversed(self._faults)}.values())[::-1])
        return problem

    def _filled_rows(self, section: str) -> Iterator[tuple[int, dict[Field, str]]]:
        listed, self._rows[section] = fields.TABLES[section], []
        columns = [self._post.getlist(f"{section}.{field.key}") for field in listed]
        for row, sent in enumerate(zip_longest(*columns, fillvalue="")):
            texts = dict(zip(listed, map(_tidy, sent), strict=True))
            if any(text for field, text in texts.items() if not field.options):
                self._rows[section].append(row)
                yield row, texts

    def _entry(self, section: str, row: int, texts: Mapping[Field, str]) -> dict[str, Any]:
        return {f.key: self._read(f.kind.read, text, f"{section}.{f.key}", row) for f, text in texts.items() if text}

    def _read(self, read: Any, text: str, name: str, row: int) -> Any:
        try:
            return read(text)
        except InputError as error:
            self._faults.append(Fault(str(error), name, row))
            return None

    def _is_shown(self, field: Field) -> bool:
        name, _, values = field.when.partition("=")
        deciding = DECIDING.get(name)
        return deciding is None or (self._post.get(name) in values.split() and self._is_shown(deciding))

    def _unit(self, fault: Fault) -> tuple[str, int]:
        """A row or a lone field. Where its text could not be read, what `Problem` says of it is only a consequence."""
        section = fault.field.partition(".")[0]
        return section if section in self._rows or section == "solver" else fault.field, fault.row

    def _fault(self, mistake: Mistake, data: dict[str, Any]) -> Fault:
        message, place = mistake.cause, mistake.place
        match place:
            case ("importance", name, *rest):
                row = self._rows["importance"][list(data["importance"]).index(name)]
                return Fault(message, "importance.name" if rest else "importance.factor", row)
            case ("outputs", int(index), *rest) if not {"name", "unit", "formula"}.intersection(rest[:1]):
                return Fault(": ".join(map(str, [*rest[:1], message])), "outputs.rule", self._rows["outputs"][index])
            case ("objectives", int(index), "curves", int(curve), *rest):
                return Fault(message, f"objectives.{rest[0] if rest else 'curve'}", self._curve_rows[index][curve])
            case ("objectives", int(index), "curves"):
                return Fault(message, "objectives.curve", self._curve_rows[index][-1])
            case (str(section), int(index), *rest) if section in self._rows:
                return Fault(message, f"{section}.{rest[0] if rest else 'name'}", self._rows[section][index])
            case ("solver",) if "solver.kind" in self._post:
                return Fault(message, f"solver.{self._post.get('solver.kind')}")
            case ("name" | "description" as key,):
                return Fault(message, f"problem.{key}")
        return Fault(message, ".".join(map(str, place[:2])))


def _find_disagreements(name: str, rows: dict[int, dict[str, Any]]) -> Iterator[Fault]:
    """The rows of one objective share its goal and its unit."""
    for key in ("goal", "unit"):
        given = {row: entry[key] for row, entry in rows.items() if key in entry}
        first = next(iter(given.values()), None)
        message = f"differs from an earlier row of '{name}', which has {first}"
        yield from (Fault(message, f"objectives.{key}", row) for row, text in given.items() if text != first)


def _join_curves(entries: list[dict[str, Any]], was_list: bool) -> dict[str, Any]:
    if len(entries) == 1 and not was_list and "sigma" not in entries[0]:
        return entries[0]
    keys = FittedCurve.model_fields
    shared = {key: value for entry in reversed(entries) for key, value in entry.items() if key not in keys}
    return shared | {"curves": [{key: entry[key] for key in keys if key in entry} for entry in entries]}


def _listed(choices: Any) -> list[Any]:
    return choices if isinstance(choices, list) else []


def _tidy(text: Any) -> str:
    return str(text).replace("\r\n", "\n").strip()
