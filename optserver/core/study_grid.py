"""A study's grid: values for some keys of `[run]`, and the variants that they make."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.plans import fit_budget
from optserver.core.problem import Problem

Grid = Mapping[str, Sequence[Any]]
Variant = dict[str, Any]

EXPORT_COLUMNS = ("evaluations", "runs", "median", "lower_quartile", "upper_quartile")  # after the keys of the grid
_DECIMAL_COMMA = re.compile(r"(?<![\d.])(?:0,\d+|\d+,0+)(?![\d.])")  # as in 0,25 and 1,0


def read_grid(lines: Iterable[str]) -> dict[str, list[str]]:
    """From lines such as `exact_share = 0.1, 0.2`. The values stay text until `variants` reads them."""
    grid: dict[str, list[str]] = {}
    for line in filter(str.strip, lines):
        key, equals, text = (part.strip() for part in line.partition("="))
        if not equals or not key:
            raise InputError(f"'{line.strip()[:60]}' should read KEY=VALUE,VALUE, such as exact_share=0.1,0.2")
        if unclear := _DECIMAL_COMMA.search(text):
            one, two = unclear[0].replace(",", "."), unclear[0].replace(",", ", ")
            raise InputError(f"{key}: write decimals with a point. For one value write {one}, and for two write {two}")
        grid.setdefault(key, []).extend(re.findall(r"""[^\s,;\[\]"']+""", text))
    return grid


def variants(problem: Problem, grid: Grid, seeds: int) -> list[Variant]:
    """Each combination of the grid's values, validated, without the keys that its algorithm ignores, and only once."""
    if "seed" in grid:
        raise InputError("seed: a study sets it, from 1 to its number of seeds")
    if seeds < 1:
        raise InputError(f"seeds: at least 1 is needed, not {seeds}")
    if empty := [key for key, values in grid.items() if not values]:
        raise InputError(f"{empty[0]}: give at least one value")
    if (count := seeds * math.prod(map(len, grid.values()))) > limits.STUDY_RUNS:
        raise InputError(f"{count:,} runs are past the limit of {limits.STUDY_RUNS:,} for a study")
    if not problem.objectives:
        raise InputError("a study compares runs by their objectives, and the problem has none")
    found: list[Variant] = []
    for values in itertools.product(*grid.values()):
        settings = problem.with_settings(dict(zip(grid, values, strict=True))).run
        fit_budget(problem.replace(run=settings))  # which refuses a plan that does not fit
        if (variant := {key: getattr(settings, key) for key in grid if settings.uses(key)}) not in found:
            found.append(variant)
    if idle := [key for key in grid if not any(key in variant for variant in found)]:
        user = "grid" if idle[0] == "levels" else "ipe"
        raise InputError(f"{idle[0]} has no effect on the algorithm '{settings.algorithm}'; add algorithm={user}")
    return found


def label(variant: Variant) -> str:
    """Such as `ipe, exact_share 0.2`."""
    words = [value if key == "algorithm" else f"{key} {str(value).lower()}" for key, value in variant.items()]
    return ", ".join(words) or "the project's settings"
