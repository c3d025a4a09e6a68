"""The problem that a form describes. `Problem` judges it; here each complaint finds the field that it is about."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from django.http import QueryDict
from pydantic import ValidationError

from optserver.core.curves import Curve
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.schema import cause, suggestion
from optserver.formats import variable_table
from optserver.web.forms import cells, problem_showing
from optserver.web.forms import problem_fields as fields
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.problem_fields import Field
from optserver_worker import solvers

RANGE_KEYS = ("lower", "upper", "step", "log")
# How `Problem` names the place of a complaint that spans its parts: variables 'radius', importance: no class ...
PLACE = re.compile(r"(?P<section>\w+)(?: '(?P<name>.+?)')?(?:, (?P<key>\w+))?: (?P<cause>.+)", re.DOTALL)


def read_problem(post: QueryDict, base: Problem | None) -> Problem:
    """`base` is what the form was filled in from."""
    reader = _Reader(post)
    problem = reader.validated(
        reader.section("problem", fields.ABOUT, required=("name",))
        | {
            "importance": reader.classes(),
            "variables": reader.variables(base),
            "objectives": reader.objectives(base),
            "constraints": reader.table("constraints"),
            "solver": reader.solver(base),
            "run": reader.section("run", fields.START + fields.MORE_RUN),
        }
    )
    if faults := list(reader.misfits_of_builtin(problem)):
        raise Faults(faults)
    return problem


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
        before = base.objectives if base else ()
        stored = {problem_showing.stored_target_label(o): o.target for o in before if isinstance(o.target, Curve)}
        entries = self.table("objectives")
        return [entry | {"target": stored.get(entry.get("target", ""), entry.get("target"))} for entry in entries]

    def solver(self, base: Problem | None) -> dict[str, Any]:
        listed = [field for field in fields.SOLVER + fields.MORE_SOLVER if self._is_shown(field)]
        entry = self.section("solver", listed, required=problem_showing.SOLVER_KINDS)
        entry.pop("kind", None)
        options = self.section("options", filter(self._is_shown, fields.OPTIONS))
        entry["options"] = {key.partition(".")[2]: value for key, value in options.items()}
        # Tidying must not turn an untouched field into a change, which would take the permission to set up code.
        for field in listed:
            if (before := getattr(base and base.solver, field.key, None)) is not None:
                sent = self._post.get(f"solver.{field.key}", "")
                entry |= {field.key: before} if _tidy(sent) == _tidy(field.kind.show(before)) else {}
        return entry

    def validated(self, data: dict[str, Any]) -> Problem:
        try:
            problem = Problem.model_validate(data)
        except ValidationError as error:
            unread = {self._unit(fault) for fault in self._faults}
            found = [self._fault(details["loc"], cause(details), data) for details in error.errors()]
            self._faults += [fault for fault in found if self._unit(fault) not in unread]
        if self._faults:
            raise Faults(list({(fault.field, fault.row): fault for fault in reversed(self._faults)}.values())[::-1])
        return problem

    def misfits_of_builtin(self, problem: Problem) -> Iterator[Fault]:
        """A built-in's outputs are known, so a wrong name need not wait for a failed run."""
        if problem.solver is None or (name := problem.solver.builtin) is None:
            return
        try:
            solvers.check(name, problem.solver.options, [variable.name for variable in problem.variables])
        except ValueError as error:
            yield Fault(str(error), "solver.builtin")
            return
        builtin = solvers.BUILTINS[name]
        for section in ("objectives", "constraints"):
            for entry, row in zip(getattr(problem, section), self._rows[section], strict=True):
                key, known = ("curve", builtin.curves) if getattr(entry, "curve", None) else ("name", builtin.outputs)
                if (wanted := getattr(entry, key)) not in known:
                    yield Fault(f"{name} returns no '{wanted}'; {suggestion(wanted, known)}", f"{section}.{key}", row)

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
        deciding = next((other for other in fields.SOLVER if f"solver.{other.key}" == name), None)
        return deciding is None or (self._post.get(name) in values.split() and self._is_shown(deciding))

    def _unit(self, fault: Fault) -> tuple[str, int]:
        """A row or a lone field. Where its text could not be read, what `Problem` says of it is only a consequence."""
        section = fault.field.partition(".")[0]
        return section if section in self._rows or section == "solver" else fault.field, fault.row

    def _fault(self, place: tuple[int | str, ...], message: str, data: dict[str, Any]) -> Fault:
        if not place and (match := PLACE.fullmatch(message)):
            section, message = match["section"], match["cause"]
            entries = data[section] if match["name"] else ()
            last = [k for k, entry in enumerate(entries) if entry.get("name") == match["name"]][-1:]
            place = (section, *last, match["key"] or "name")
        match place:
            case ("importance", name, *rest):
                row = self._rows["importance"][list(data["importance"]).index(name)]
                return Fault(message, "importance.name" if rest else "importance.factor", row)
            case (str(section), int(index), *rest):
                key = str(rest[0]) if rest else _key_named_in(message, section)
                return Fault(message, f"{section}.{key}", self._rows[section][index])
            case ("solver",):
                return Fault(message, f"solver.{self._post.get('solver.kind')}")
            case ("name" | "description" as key,):
                return Fault(message, f"problem.{key}")
        return Fault(message, ".".join(map(str, place[:2])))


def _key_named_in(message: str, section: str) -> str:
    keys = [field.key for field in fields.TABLES[section]]
    return next(
        (word for word in re.findall(r"\w+", message) if word in keys), "baseline" if "baseline" in keys else "name"
    )


def _listed(choices: Any) -> list[Any]:
    return choices if isinstance(choices, list) else []


def _tidy(text: Any) -> str:
    return str(text).replace("\r\n", "\n").strip()
