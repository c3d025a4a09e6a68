"""What can be mapped: a run's generations, all its designs at once, or a dataset."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats, Ints
from optserver.core.diversity import distances
from optserver.core.diversity.distances import PointSet
from optserver.core.diversity.frames import Members
from optserver.core.errors import InputError
from optserver.core.space import Space
from optserver.findings.details import as_curve
from optserver.runs import results
from optserver.runs.models import Dataset, Evaluation, Run
from optserver.runs.models.evaluation import unpack

WHOLE_RUN_POINTS = 2000  # more are thinned evenly: this map is computed again while the run goes on
SCALE_RESULTS = 50  # the run's first results, whose ranges are the units of distances between objectives
CURVE = "curve:"
GENOTYPES = {"genotype": distances.genotypes, "weighted": distances.weighted_genotypes}


@dataclass(frozen=True)
class Census:
    """One generation as it stands now. In a run, an id is an evaluation's number, or "" for a screened-out design."""

    generation: int
    members: Members
    is_final: bool
    columns: list[Any] = field(default_factory=list)
    """Pairs of a name and a value for each member."""


class MapSource(Protocol):
    owner: dict[str, Any]
    """The field of a MapFrame that points here."""
    edition: str
    """Names the series of frames, and changes when they no longer hold."""

    def generations(self) -> list[int]: ...

    def census(self, generation: int) -> Census: ...

    def distance_choices(self) -> dict[str, str]:
        """The distances by which its owner can be mapped, each with a label."""


class DatasetSource:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.owner: dict[str, Any] = {"dataset": dataset}
        self.edition = "given"

    def generations(self) -> list[int]:
        return list(self._dataset.generations.order_by("number").values_list("number", flat=True))

    def census(self, generation: int) -> Census:
        row = self._dataset.generations.get(number=generation)
        population = PointSet(row.features, row.metric)  # type: ignore[arg-type]
        return Census(generation, Members(row.ids, population), True, row.columns)

    def distance_choices(self) -> dict[str, str]:
        return {}


class RunSource:
    """With `whole_run`, the one frame is generation 0, and holds the designs of every generation."""

    def __init__(self, run: Run, distance: str = "genotype", whole_run: bool = False) -> None:
        self._run, self._distance, self._whole_run, self._space = run, distance, whole_run, Space(run.problem)
        if distance not in GENOTYPES and distance not in self.distance_choices():
            raise InputError(f"distance: {distance!r} is not one of {', '.join(self.distance_choices())}")
        self._numbers = list(run.generations.order_by("number").values_list("number", flat=True))
        self.owner: dict[str, Any] = {"run": run}
        # A user may have had a failed design tried again or, in a manual run, have changed the design itself.
        revision = 0 if distance in GENOTYPES and not run.problem.is_manual else run.revision
        self.edition = f"{'run' if whole_run else 'generations'} {revision} {distance}"

    def generations(self) -> list[int]:
        return [0] if self._whole_run else self._numbers

    def census(self, generation: int) -> Census:
        numbers, screened, predicted = self._whole() if self._whole_run else self._generation(generation)
        found = results.load(self._run, set(numbers.tolist()))
        rows = np.searchsorted(found.numbers, numbers)
        is_final = not self._whole_run and generation < self._numbers[-1]
        if self._distance not in GENOTYPES:
            is_final = is_final and not found.is_open.any()
            return Census(generation, self._phenotypes(found, rows[found.ok[rows]]), is_final)
        unit = self._space.to_unit(found.points[rows])
        placed = np.isfinite(unit).all(axis=1)
        ids = [*map(str, numbers[placed]), *[""] * len(screened)]
        unit = np.vstack([unit[placed], screened]) if len(screened) else unit[placed]
        columns = [
            [objective.name, [None] * int(placed.sum()) + [v if np.isfinite(v) else None for v in values.tolist()]]
            for objective, values in zip(self._run.problem.objectives, predicted.T, strict=False)
        ]
        return Census(generation, Members(ids, GENOTYPES[self._distance](self._space, unit)), is_final, columns)

    def distance_choices(self) -> dict[str, str]:
        succeeded = self._run.evaluations.filter(status=Evaluation.Status.OK).order_by("-number")
        outputs = succeeded.values_list("outputs", flat=True).first() or {}
        names = [fitted.curve for fitted in self._run.problem.fitted_curves]
        names += [name for name in outputs if len(name) <= 200 and as_curve(outputs[name])]
        return {
            "genotype": "Variables",
            "weighted": "Variables, by importance",
            **({"objectives": "Objectives"} if self._run.problem.objectives else {}),
            **{f"{CURVE}{name}": f"Curve {name}" for name in names},
        }

    def _generation(self, number: int) -> tuple[Ints, Floats, Floats]:
        """Evaluations' numbers, and the screened-out designs with their predicted objectives."""
        generation = self._run.generations.get(number=number)
        own = self._run.evaluations.filter(generation=number).order_by("number").values_list("number", flat=True)
        numbers = np.array([*own, *generation.members], dtype=np.int64)[: limits.MAP_POINTS]
        screened = generation.screened_unit(self._space.dim)
        predicted = (
            unpack(generation.screened_predicted).reshape(len(screened), -1) if len(screened) else np.empty((0, 0))
        )
        room = limits.MAP_POINTS - len(numbers)
        return numbers, screened[:room], predicted[:room]

    def _whole(self) -> tuple[Ints, Floats, Floats]:
        count = self._run.evaluations.count()
        stride = 1 << max(0, (count - 1) // WHOLE_RUN_POINTS).bit_length()
        return np.arange(1, count + 1, stride), np.empty((0, 0)), np.empty((0, 0))

    def _phenotypes(self, found: results.Results, rows: Ints) -> Members:
        numbers = found.numbers[rows].tolist()
        if self._distance == "objectives":
            succeeded = self._run.evaluations.filter(status=Evaluation.Status.OK).order_by("number")
            first = succeeded.filter(generation=succeeded.values("generation")[:1])
            scale = results.load(self._run, list(first.values_list("number", flat=True)[:SCALE_RESULTS]))
            return Members(list(map(str, numbers)), distances.in_ranges(found.objectives[rows], scale.objectives))
        name = self._distance.removeprefix(CURVE)
        stored = self._run.evaluations.filter(number__in=set(numbers)).values_list("number", "outputs")
        returned = ((number, as_curve((outputs or {}).get(name))) for number, outputs in stored.iterator())
        curves = {number: curve for number, curve in returned if curve}
        numbers = [number for number in numbers if number in curves]
        return Members(list(map(str, numbers)), distances.shapes([curves[number] for number in numbers]))
