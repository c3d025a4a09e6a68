"""A problem's formulas as a whole: in which order they are computed, and which of them need no solver."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from optserver.core.errors import InputError
from optserver_worker.formula import Formula

parse_formula = lru_cache(maxsize=2048)(Formula)


def _check_syntax(text: str) -> str:
    parse_formula(text)
    if not "".join(text.split()).isprintable():
        raise ValueError("must not hold control characters")
    return text


FormulaText = Annotated[str, AfterValidator(_check_syntax)]


def compute_formula(formula: Formula, values: Mapping[str, Any]) -> Any:
    """From a design's values and outputs. True and false count as 1 and 0. Raises `FormulaError`."""
    value = formula.evaluate({used: unwrap(values[used]) for used in (*formula.names, "pi") if used in values})
    return [item + 0 for item in value] if isinstance(value, list) else value + 0


def unwrap(value: Any) -> Any:
    """A curve counts as the list of its values, and a table as that of its cells. A vector is no curve."""
    if isinstance(value, dict) and isinstance(value.get("y"), list | tuple | np.ndarray) and "z" not in value:
        value = value["y"]
    while isinstance(value, list) and value and all(isinstance(row, list) for row in value):
        value = [item for row in value for item in row]
    return value


class CircularFormulas(InputError):
    def __init__(self, circle: list[str]) -> None:
        through = f", through {', '.join(circle[1:-1])}" if len(circle) > 2 else ""
        super().__init__(f"'{circle[0]}' depends on itself{through}")
        self.name = circle[0]


class Formulas:
    """Named formulas, which may use each other. `given` are the names that have a value before any solve."""

    def __init__(self, texts: Iterable[tuple[str, str]], given: Iterable[str]) -> None:
        parsed = {name: parse_formula(text) for name, text in texts}
        uses = {name: [used for used in formula.names if used in parsed] for name, formula in parsed.items()}
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            raise CircularFormulas(error.args[1]) from None
        self.by_name = {name: parsed[name] for name in order}
        """Each stands after those that it uses."""
        self.given = frozenset(given)
        self._sources: dict[str, list[str]] = {}
        for name, formula in self.by_name.items():
            self._sources[name] = self.list_sources(formula.names)

    def list_sources(self, names: Iterable[str]) -> list[str]:
        """The variables, values and solver outputs that these names come from, in order of appearance."""
        return list(dict.fromkeys(source for name in names for source in self._sources.get(name, [name])))

    def list_solver_outputs(self, names: Iterable[str]) -> list[str]:
        return [source for source in self.list_sources(names) if source not in self.given]

    def list_needed(self, names: Iterable[str]) -> list[str]:
        """The formulas that these names take, in the order in which they can be computed."""
        needed = set(names)
        for name, formula in reversed(self.by_name.items()):
            if name in needed:
                needed.update(formula.names)
        return [name for name in self.by_name if name in needed]

    def list_reduced(self, name: str) -> set[str]:
        """The outputs and formulas that go into a list of which this formula makes one number."""
        reduced = self.by_name[name].reduced_names
        return {*self.list_needed(reduced), *self.list_solver_outputs(reduced)}

    def list_indexed(self, name: str) -> list[str]:
        """The outputs of whose elements this formula picks one, also through other formulas."""
        names = set(self.by_name[name].indexed_names)
        for other, formula in reversed(self.by_name.items()) if names else ():
            if other in names:
                names |= formula.paired_names[-1]
        return sorted(names - self.by_name.keys() - self.given)

    def spell_out(self, name: str) -> dict[str, str]:
        """The text of every formula that a name takes; none for what is not computed."""
        return {needed: self.by_name[needed].text for needed in self.list_needed([name])}

    def is_known(self, name: str) -> bool:
        """Whether the design alone gives its value."""
        return not self.list_solver_outputs([name])


link_formulas = lru_cache(maxsize=64)(Formulas)
