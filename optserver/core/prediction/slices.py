"""Predictions along one variable, or over two, through a design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optserver.core.allowed_region import AllowedRegion
from optserver.core.arrays import Floats, Ints
from optserver.core.prediction.output_models import Query
from optserver.core.prediction.parts import is_kept_by_construction
from optserver.core.prediction.predictor import Predictor
from optserver.core.space import Space

# A redraw has about this many kernel values to spend: designs × results × processes. It trades detail for time.
SLICES_WORK, PLANE_WORK = 500_000, 2_500_000
FEWEST_ALONG, MOST_ALONG = 7, 41  # designs along a variable
FEWEST_ACROSS = 17  # designs along each side of a plane


@dataclass(frozen=True)
class Window:
    """The part of each range that is shown."""

    low: Floats
    high: Floats
    """(variables,)"""

    @classmethod
    def around(cls, space: Space, point: Floats, reach: float) -> "Window":
        """Up to `reach` of each range to either side, and always all choices and a step."""
        reaches = np.where(space.is_choice, np.inf, np.maximum(reach, 1 / np.where(space.levels, space.levels, np.inf)))
        return cls(*space.to_grid_points(space.to_unit(point[None]).clip(0, 1) + np.array([-reaches, reaches])))


@dataclass(frozen=True)
class Section:
    """Predictions for some designs in a row."""

    outputs: dict[str, Floats]
    """(2, n): means and standard deviations."""
    excesses: dict[str, Floats]
    """(n,) for each constraint, by its mean and in its spread. At most 0 is feasible."""
    failure: Floats | None
    """(n,): the chance that the solver fails, if failures have a pattern."""


class Slicer:
    def __init__(self, predictor: Predictor, with_constraints: bool = True) -> None:
        """Without constraints, only the outputs that are asked for have to be fitted."""
        self._predictor, self._space, problem = predictor, predictor.space, predictor.problem
        self._equalities = [c for c in problem.constraints if is_kept_by_construction(problem, c)]
        self._limited = [c for c in problem.constraints if with_constraints and c not in self._equalities]

    def complete(self, points: Floats, moved: Sequence[int]) -> Floats:
        """Designs in which some variables were `moved`: the others make up for it where a known equality asks."""
        if self._equalities:
            region, unit = self._region, self._space.to_unit(points)
            if len(movable := region.movable[~np.isin(self._space.free[region.movable], moved)]):
                projected = self._space.to_grid_points(region.projection.project(unit, movable))
                points = np.where(np.isin(np.arange(points.shape[1]), self._space.free[movable]), projected, points)
        return self._space.hold_inactive(points)

    def slice(self, point: Floats, names: list[str], columns: Ints, window: Window) -> tuple[list[Floats], Section]:
        """Each variable's values, and the predictions for the design itself and then for each slice in turn."""
        count = np.clip(SLICES_WORK // self._count_work(names) // max(len(columns), 1), FEWEST_ALONG, MOST_ALONG)
        along, designs = [], [point[None]]
        for column, values in zip(columns, self._lay_out(point, columns, window, count)[1].T, strict=True):
            if levels := self._space.levels[self._space.free == column].item():
                spacing = self._predictor.problem.variables[column].spacing
                is_few = (steps := round((window.high - window.low)[column] / spacing)) < min(levels, MOST_ALONG)
                values = window.low[column] + spacing * np.arange(steps + 1) if is_few else values
            along.append(np.unique(values))
            moved = np.tile(point, (len(along[-1]), 1))
            moved[:, column] = along[-1]
            designs.append(self.complete(moved, [column]))
        return along, self._predict(np.vstack(designs), names)

    def cut_plane(self, point: Floats, name: str, columns: Ints, window: Window) -> tuple[Floats, Section]:
        """Two variables' evenly spaced values, (2, m), and the predictions for all pairs. The first changes fastest."""
        count = int(np.clip(np.sqrt(PLANE_WORK / self._count_work([name])), FEWEST_ACROSS, MOST_ALONG))
        even, allowed = self._lay_out(point, columns, window, count)
        is_real = [self._predictor.problem.variables[column].type == "real" for column in columns]
        allowed = np.where(is_real, even, allowed)  # steps would turn every contour into stairs
        designs = np.tile(point, (count**2, 1))
        designs[:, columns] = np.column_stack([grid.ravel() for grid in np.meshgrid(*allowed.T)])
        return even.T, self._predict(self.complete(designs, columns.tolist()), [name])

    def measure_remoteness(self, points: Floats, point: Floats, columns: Ints) -> Floats:
        """(n,): how far designs lie from the plane, as the root of the mean squared share of the other ranges."""
        others = ~np.isin(self._space.free, columns)
        gaps = (self._space.to_unit(points) - self._space.to_unit(point[None]))[:, others]
        gaps = np.where(self._space.is_choice[others], gaps != 0, gaps)
        return np.sqrt((gaps**2).sum(axis=1) / max(others.sum(), 1))

    def _lay_out(self, point: Floats, columns: Ints, window: Window, count: int) -> tuple[Floats, Floats]:
        """(count, columns) twice: evenly spaced values, and the nearest that each variable can take."""
        is_log = np.array([self._predictor.problem.variables[column].log for column in columns], dtype=bool)
        low, high = window.low[columns], window.high[columns]
        shares, points = np.linspace(0, 1, count)[:, None], np.tile(point, (count, 1))
        even = low * (1 - shares) + high * shares
        even[:, is_log] = np.geomspace(low[is_log], high[is_log], count)
        points[:, columns] = even
        return even, self._space.to_grid_points(self._space.to_unit(points))[:, columns]

    def _predict(self, points: Floats, names: list[str]) -> Section:
        predictor, query = self._predictor, self._predictor.query(points)
        outputs = {name: predictor.predict(name, query) for name in names}
        query.with_std = False  # constraints that are not shown need their means only
        excesses = {c.name: self._measure_excess(c.name, query) for c in self._limited}
        return Section(outputs, excesses, None if predictor.classifier is None else predictor.predict_failure(query))

    def _measure_excess(self, name: str, query: Query) -> Floats:
        if name in self._predictor.rough_flags:
            return self._predictor.measure_borders(name, query).max(axis=1)
        means = query.ask(self._predictor.model(name))[0]
        excesses = self._predictor.constraints[name].measure_excesses(means).max(axis=(1, 2))
        return np.nan_to_num(excesses / self._predictor.measure_spread(name), nan=1.0)

    def _count_work(self, names: list[str]) -> int:
        used = {*names, *(constraint.name for constraint in self._limited)}
        return max(sum(self._predictor.model(name).processes for name in used), 1) * len(
            self._predictor.training.points
        )

    @cached_property
    def _region(self) -> AllowedRegion:
        problem = self._predictor.problem
        space = Space(problem.model_copy(update={"constraints": tuple(self._equalities)}))
        return AllowedRegion(space, space.known)
