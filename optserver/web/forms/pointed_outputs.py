"""The form in which outputs are pointed at. Each has a rule or a formula, and may be an objective or have limits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from optserver.core.errors import InputError, Mistake
from optserver.core.formulas import parse_formula
from optserver.core.objectives import Objective
from optserver.core.outputs import NO_PLACE, DeclaredOutput
from optserver.core.problem import Problem
from optserver.core.settings import RunSettings
from optserver.web.forms import cells
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.renaming import rename_in_entry, rename_in_formula

FIT_SUFFIX = "_error"  # of the objective that fits a curve to its target
MISFIT = "misfit"  # the objective that fits all the curves that have a sigma


@dataclass(frozen=True)
class OutputCard:
    """The texts of one output's fields."""

    name: str = ""
    saved_name: str = ""
    """Under which the problem has it, while its name may be typed over."""
    unit: str = ""
    rule: str = ""
    formula: str = ""
    goal: str = ""
    min: str = ""
    max: str = ""
    target: str = ""
    sigma: str = ""


def show_cards(problem: Problem) -> list[OutputCard]:
    aims, cards = _show_aims(problem), []
    for output in problem.outputs:
        texts = aims[output.name] | ({"unit": output.unit} if output.unit else {})
        rule, formula = cells.show_rule(output.rule_keys), output.formula or ""
        cards.append(OutputCard(name=output.name, saved_name=output.name, rule=rule, formula=formula, **texts))
    return cards


def _show_aims(problem: Problem) -> dict[str, dict[str, str]]:
    """By an output's name: the texts of its goal, limits and target. A card has no room for a second target."""
    aims: dict[str, dict[str, str]] = defaultdict(dict)
    for constraint in problem.constraints:
        limits = {"min": cells.show(constraint.min), "max": cells.show(constraint.max)}
        aims[constraint.name] |= limits | {"unit": constraint.unit}
    for objective in problem.objectives:
        if not objective.curve_names:
            aims[objective.name] |= {"goal": objective.goal} | ({"unit": objective.unit} if objective.unit else {})
    uses = Counter(fitted.curve for fitted in problem.fitted_curves)
    for fitted in problem.fitted_curves:
        if isinstance(fitted.target, str) and uses[fitted.curve] == 1:
            aims[fitted.curve] |= {"target": fitted.target, "sigma": cells.show(fitted.sigma)}
    return aims


def read_cards(post: QueryDict) -> list[OutputCard]:
    columns = (post.getlist(f"outputs.{field.name}") for field in fields(OutputCard))
    return [OutputCard(*(text.strip() for text in texts)) for texts in zip_longest(*columns, fillvalue="")]


def list_new_names(base: Problem, cards: list[OutputCard]) -> dict[str, str]:
    """By the names that were typed over, also as each case has them. A name that another card takes over stays."""
    names = {card.name for card in cards}
    renamed = {card.saved_name: card.name for card in cards if card.saved_name and card.name}
    renamed = {old: new for old, new in renamed.items() if old not in names}
    of_cases = {f"{case}.{old}": f"{case}.{new}" for case in base.case_names for old, new in renamed.items()}
    return {old: new for old, new in of_cases.items() if old not in names} | renamed


def read_output(card: OutputCard, new_names: Mapping[str, str] = {}) -> DeclaredOutput:
    keys = {"formula": rename_in_formula(card.formula, new_names)} if card.formula else cells.read_rule(card.rule)
    if not keys:
        raise InputError(NO_PLACE)
    return DeclaredOutput.from_dict(keys | {"name": card.name, "unit": card.unit})


def apply_cards(base: Problem, cards: list[OutputCard]) -> Problem:
    """Objectives and constraints that no card stands for stay as they are, and so do keys that a card lacks."""
    aims, declared = _show_aims(base), {output.name for output in base.outputs}
    cards = [card if card.name in declared else _fill_blanks(card, aims[card.name]) for card in cards]
    names = declared | {card.name for card in cards}
    fitted = {name for name in names if "target" in aims[name]}
    before = {
        key: {entry["name"]: entry for entry in base.to_dict().get(key, [])} for key in ("objectives", "constraints")
    }
    groups = _group_curves(base, cards, fitted)
    keys: dict[str, list[dict[str, Any]]] = {
        "outputs": [],
        "objectives": [o.to_dict() for o in base.objectives if _is_untouched(o, names, fitted)],
        "constraints": [constraint.to_dict() for constraint in base.constraints if constraint.name not in names],
    }
    rows: dict[tuple[str | int, ...], int] = {}
    for row, card in enumerate(cards):
        for key, entry in _list_entries(card, row):
            rows[key, len(keys[key])] = row
            saved = before.get(key, {})
            keys[key].append((saved.get(card.saved_name) or saved.get(card.name, {})) | entry)
    unshown = {o.name: [entry.to_dict() for entry in o.curves if entry.curve not in fitted] for o in base.objectives}
    for name, others in unshown.items():
        if others and name not in groups:
            keys["objectives"].append(before["objectives"][name] | {"curves": others})
    for name, by_row in groups.items():
        rows["objectives", len(keys["objectives"])] = next(iter(by_row))
        rows |= {("objectives", len(keys["objectives"]), "curves", k): row for k, row in enumerate(by_row)}
        curves = [*by_row.values(), *unshown.get(name, [])]
        keys["objectives"].append(_write_fit(before["objectives"].get(name, {"name": name}), curves))
    new_names = list_new_names(base, cards)
    keys = {key: [rename_in_entry(entry, new_names) for entry in entries] for key, entries in keys.items()}
    run = base.run
    if keys["objectives"] and not base.objectives:
        run = run.replace(algorithm=RunSettings.model_fields["algorithm"].default)
    try:
        problem = base.replace(**keys, run=run)
    except InputError as error:
        raise Faults([_place_mistake(mistake, rows) for mistake in error.mistakes]) from None
    orders = {key: [new_names.get(name, name) for name in entries] for key, entries in before.items()}
    return problem.replace(**{key: _keep_order(getattr(problem, key), order) for key, order in orders.items()})


def _is_untouched(objective: Objective, names: set[str], fitted: set[str]) -> bool:
    """Whether no card stands for it. One with a list of curves is put together anew in any case."""
    if objective.curve:
        return objective.curve not in fitted
    return not objective.curves and objective.name not in names


def _fill_blanks(card: OutputCard, aims: dict[str, str]) -> OutputCard:
    """A new card starts blank, though the problem may already have a goal, limits or a target for its name."""
    return replace(card, **{key: text for key, text in aims.items() if not getattr(card, key)})


def _keep_order(entries: Iterable[Any], names: list[str]) -> list[Any]:
    """It is that of the columns of exports."""
    return sorted(entries, key=lambda entry: names.index(entry.name) if entry.name in names else len(names))


def _list_entries(card: OutputCard, row: int) -> list[tuple[str, dict[str, Any]]]:
    """What a card adds to each list of the problem."""
    try:
        entries = [("outputs", read_output(card).to_dict())]
    except InputError as error:
        field = "name" if error.mistakes[0].place == ("name",) else "formula" if card.formula else "rule"
        raise Faults([Fault(str(error).removeprefix(f"{field}: "), f"outputs.{field}", row)]) from None
    named = {"name": card.name, "unit": card.unit}
    if card.goal and not card.target:
        entries.append(("objectives", named | {"goal": card.goal}))
    if card.min or card.max:
        entries.append(("constraints", named | {key: _read_number(card, key, row) for key in ("min", "max")}))
    return entries


def _group_curves(base: Problem, cards: list[OutputCard], fitted: set[str]) -> dict[str, dict[int, dict[str, Any]]]:
    """For each objective that fits curves, its entries by their cards' rows. A curve stays in a named objective."""
    named = [o for o in base.objectives if not _is_named_after_curve(o, base)]
    homes = {curve: o.name for o in named for curve in o.curve_names if o.curves or curve in fitted}
    own = [homes.get(card.saved_name) or homes.get(card.name) for card in cards]
    with_sigma = [name for name, card in zip(own, cards, strict=True) if name and card.target and card.sigma]
    joint = next(iter([*(o.name for o in named if o.curves), *with_sigma]), MISFIT)
    groups: dict[str, dict[int, dict[str, Any]]] = {}
    for row, card in enumerate(cards):
        if card.target:
            name = own[row] or (joint if card.sigma else card.name + FIT_SUFFIX)
            entry = {"curve": card.name, "target": card.target, "sigma": _read_number(card, "sigma", row)}
            groups.setdefault(name, {})[row] = entry
    return groups


def _is_named_after_curve(objective: Objective, problem: Problem) -> bool:
    """Whether it is only what a card's target made, so that nothing is lost if it takes another name."""
    if objective.name != f"{objective.curve}{FIT_SUFFIX}" or objective.unit or objective.goal != "minimize":
        return False
    used = {name for _, _, text in problem.list_formulas() for name in parse_formula(text).names}
    return objective.name not in used | {constraint.name for constraint in problem.constraints}


def _write_fit(before: dict[str, Any], curves: list[dict[str, Any]]) -> dict[str, Any]:
    kept = {key: before[key] for key in ("name", "goal", "unit") if key in before}
    if len(curves) == 1 and curves[0]["sigma"] is None and "curves" not in before:
        return kept | {"curve": curves[0]["curve"], "target": curves[0]["target"]}
    return kept | {"curves": curves}


def _read_number(card: OutputCard, key: str, row: int) -> float | None:
    try:
        return cells.read_number(text) if (text := getattr(card, key)) else None
    except InputError as error:
        raise Faults([Fault(str(error), f"outputs.{key}", row)]) from None


def _place_mistake(mistake: Mistake, rows: dict[tuple[str | int, ...], int]) -> Fault:
    if (row := rows.get(mistake.place[:4], rows.get(mistake.place[:2]))) is None:
        return Fault(mistake.cause)
    key = next((key for key in mistake.place[2:] if key in ("formula", "min", "max", "target", "sigma")), "name")
    return Fault(mistake.cause, f"outputs.{key}", row)
