"""The form in which numbers of an input deck are made variables."""

import hashlib
import json
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from django.http import QueryDict

from optserver.core.errors import InputError, Mistake
from optserver.core.problem import Problem
from optserver.core.variables import Variable
from optserver.formats.deck_marks import Layout, Mark, choose_delimiters, insert_fields, read_marked_number
from optserver.formats.template_review import TemplateReview
from optserver.runs.models import Project
from optserver.web.forms import cells
from optserver.web.forms.answers import Fault, Faults
from optserver.web.forms.problem_fields import FIRST_BUDGET

SCALES: dict[str, dict[str, Any]] = {"log": {"log": True}, "integer": {"type": "integer"}}
TYPED_KEYS = ("lower", "upper", "unit")
WITHOUT_OBJECTIVES = "lhs"  # the algorithm until outputs are chosen: a plan of experiments needs none


@dataclass(frozen=True)
class MarkedDecks:
    problem: Problem
    templates: dict[str, bytes]
    """The decks that have changed, by path."""


def compute_version(project: Project) -> str:
    """Marks are places in files, so they hold only while neither those nor the problem change."""
    return hashlib.sha256(json.dumps([project.definition, project.files], sort_keys=True).encode()).hexdigest()


def read_marked_decks(
    post: QueryDict, base: Problem | None, read: Callable[[str], bytes], templates: Sequence[str] = ()
) -> MarkedDecks:
    """`templates` are the paths of those that `base` has."""
    marks = _read_marks(post)
    if not marks and base is None:
        raise Faults([Fault("Click at least one number in the deck, to make it a variable.")])
    decks = {path: read(path) for path in dict.fromkeys(mark.path for mark in marks)}
    keys: dict[str, Any] = (
        base.to_dict() if base else {"run": {"algorithm": WITHOUT_OBJECTIVES, "budget": FIRST_BUDGET}}
    )
    variables = {entry["name"]: entry for entry in keys.get("variables", [])}
    marks = _add_references(post, marks, variables)
    rows = {}
    for row, mark in enumerate(marks):
        if mark.name not in variables:
            rows[len(variables)] = row
            variables[mark.name] = _read_variable(post, row, mark, read_marked_number(decks[mark.path], mark))
    solver = {key: value for key, value in keys.get("solver", {}).items() if key not in ("command", "steps")}
    if not solver.get("templates") and decks:
        solver["delimiters"] = choose_delimiters(decks.values(), [*variables, *solver.get("values", ())])
    solver["templates"] = list(dict.fromkeys([*solver.get("templates", ()), *decks]))
    keys |= {"variables": list(variables.values()), "solver": solver | _read_commands(post, base)}
    try:
        problem = Problem.from_dict(keys if base else keys | {"name": post.get("name", "").strip()})
    except InputError as error:
        raise Faults([_place_mistake(mistake, rows) for mistake in error.mistakes]) from None
    for path in dict.fromkeys([*templates, *decks]) if marks else ():
        _refuse_captured_text(path, read(path), base if path in templates else None, problem, marks)
    return MarkedDecks(problem, _fill_in_marks(post, problem, marks, decks))


def show_commands(problem: Problem) -> str:
    solver = problem.solver
    return (solver.command or cells.show_lines(solver.steps)) if solver else ""


def _read_marks(post: QueryDict) -> list[Mark]:
    columns = (post.getlist(f"marks.{key}") for key in ("path", "start", "end", "name"))
    try:
        return [Mark(path, int(start), int(end), name.strip()) for path, start, end, name in zip(*columns, strict=True)]
    except ValueError:
        raise InputError("the form came without the places of its numbers; reload the page") from None


def _add_references(post: QueryDict, marks: list[Mark], known: Container[str]) -> list[Mark]:
    """The baseline of a known variable need not be the deck's design, so the first mark of its name gives that."""
    references: dict[str, float] = {}
    for row, mark in enumerate(marks):
        if mark.name in known and mark.name not in references:
            references[mark.name] = _read_number(post, "reference", row)
    return [replace(mark, reference=references.get(mark.name)) for mark in marks]


def _read_variable(post: QueryDict, row: int, mark: Mark, number: float) -> dict[str, Any]:
    keys: dict[str, Any] = {"name": mark.name, "baseline": number} | SCALES.get(_get_text(post, "type", row), {})
    if unit := _get_text(post, "unit", row):
        keys["unit"] = unit
    return keys | {key: _read_number(post, key, row) for key in ("lower", "upper")}


def _get_text(post: QueryDict, key: str, row: int) -> str:
    return [*post.getlist(f"marks.{key}")[row : row + 1], ""][0].strip()


def _read_number(post: QueryDict, key: str, row: int) -> float:
    text = _get_text(post, key, row)
    try:
        return cells.read_number(text)
    except InputError as error:
        raise Faults([Fault(str(error) if text else "is required", f"marks.{key}", row)]) from None


def _read_commands(post: QueryDict, base: Problem | None) -> dict[str, Any]:
    """A line is a step, unless the problem's command already has several lines, which share one shell."""
    text, solver = post.get("commands", "").replace("\r\n", "\n").strip(), base.solver if base else None
    if base and solver and text == show_commands(base).replace("\r\n", "\n").strip():
        return {key: value for key, value in solver.to_dict().items() if key in ("command", "steps")}
    if text and solver and "\n" in (solver.command or "").strip():
        return {"command": text}
    try:
        lines = cells.read_lines(text)
    except InputError as error:
        raise Faults([Fault(str(error), "commands")]) from None
    if not lines:
        raise Faults([Fault("is required", "commands")])
    return {"command": lines[0]} if len(lines) == 1 else {"steps": lines}


def _refuse_captured_text(path: str, deck: bytes, before: Problem | None, after: Problem, marks: list[Mark]) -> None:
    """The solver's own braces must not become a field: after `.param c=10n`, its `{c}` would be 10 farads."""
    known = TemplateReview(before, {path: deck}).list_fields() if before else {}
    for place, field in TemplateReview(after, {path: deck}).list_fields().items():
        if place not in known:
            cause = f"The text {place} would be filled in too; choose another name, or other delimiters"
            rows = [row for row, mark in enumerate(marks) if mark.name in field.names]
            raise Faults([Fault(cause, "marks.name", rows[0]) if rows else Fault(cause)])


def _fill_in_marks(post: QueryDict, problem: Problem, marks: list[Mark], decks: dict[str, bytes]) -> dict[str, bytes]:
    layout: Layout = next((known for known in get_args(Layout) if known == post.get("layout")), "free")
    variables: dict[str, Variable] = {variable.name: variable for variable in problem.variables}
    assert problem.solver
    return {
        path: insert_fields(deck, [m for m in marks if m.path == path], variables, layout, problem.solver.delimiters)
        for path, deck in decks.items()
    }


def _place_mistake(mistake: Mistake, rows: dict[int, int]) -> Fault:
    match mistake.place:
        case ("variables", int(index), *rest) if index in rows:
            key = rest[0] if rest and rest[0] in TYPED_KEYS else "name"
            return Fault(mistake.cause, f"marks.{'type' if rest in (['log'], ['baseline']) else key}", rows[index])
        case ("name",):
            return Fault(mistake.cause, "name")
    return Fault(mistake.cause, "commands" if mistake.place[:1] == ("solver",) else "")
