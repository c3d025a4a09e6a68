"""The time axis: one map a generation, each started from the one before; and the steps by which one map settles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from optserver.core.arrays import Floats, Ints, Matrix
from optserver.core.diversity import measures, starts
from optserver.core.diversity.distances import PointSet
from optserver.core.diversity.layout import layout
from optserver.core.diversity.matrix import row_blocks

# Pairs × evaluations that someone at a page will wait for: some seconds.
FRAME_WORK = 2e10
SETTLING_WORK = 1e9
SETTLING_NUMBERS = 400_000  # coordinates in all the steps that are sent

WORTH_A_JUMP = 0.03  # of trustworthiness, that a new map must gain: less gives truer frames, more gives steadier ones
MOST_RENEWED = 500  # points of a frame for which a new map is tried, which takes as long again


@dataclass(frozen=True)
class Members:
    """One generation. A member with the same id in another is the same member; "" is no id."""

    ids: Sequence[str]
    population: PointSet


@dataclass(frozen=True)
class Frame:
    points: Floats
    """(n, 2), centred, at a root mean square distance of 1 from the centre unless all are on one spot."""
    species: Ints
    """(n,): a species keeps its number from frame to frame; -1 stands alone."""
    diversity: float
    largest: float
    """The distance that eq. 9 takes as 1."""
    trustworthiness: float
    rank_correlation: float | None


@dataclass(frozen=True)
class EarlierFrame:
    """What a frame leaves for the next to start from."""

    ids: Sequence[str]
    population: PointSet | None
    points: Floats
    species: Ints


@dataclass(frozen=True)
class Settling:
    steps: Floats
    """(steps, n, 2), each scaled like a frame."""
    energies: list[float]
    evaluations: int
    trustworthiness: float


def frames(
    generations: Sequence[Members], energy: str, earlier: EarlierFrame | None = None, reference: float = 0.0
) -> list[Frame]:
    """A frame for each generation, following on from `earlier`. `reference` is the first generation's diversity."""
    made = []
    for members in generations:
        made.append(frame := _frame(members, energy, earlier, reference))
        earlier = EarlierFrame(members.ids, members.population, frame.points, frame.species)
        reference = reference or frame.diversity
    return made


def _frame(members: Members, energy: str, earlier: EarlierFrame | None, reference: float) -> Frame:
    distances = members.population.distances()
    species, start = measures.species(distances, reference), None
    if earlier:
        parents = _parents(members, distances, earlier)
        species = _inherited(species, earlier.species[parents])
        start = earlier.points[parents] if starts.spread(earlier.points[parents]) > 1e-9 else None
    points, trustworthiness = _lay_out(distances, energy, start)
    return Frame(
        starts.rescaled(points, 1),
        species,
        measures.diversity(distances),
        float(distances.max()),
        trustworthiness,
        measures.rank_correlation(distances, points),
    )


def _lay_out(distances: Matrix, energy: str, start: Floats | None) -> tuple[Floats, float]:
    """Points and their trustworthiness. Under C, a map that has got tangled on its way gives place to a new one."""
    limit = _affordable(FRAME_WORK, len(distances))
    points = layout(distances, energy, start=start, steady=True, max_evaluations=limit).points
    trustworthiness = measures.trustworthiness(distances, points)
    if energy == "C" and start is not None and len(distances) <= MOST_RENEWED and trustworthiness < 1 - WORTH_A_JUMP:
        fresh = layout(distances, energy, max_evaluations=limit).points
        if (truer := measures.trustworthiness(distances, fresh)) > trustworthiness + WORTH_A_JUMP:
            return starts.facing(fresh, start), truer
    return points, trustworthiness


def _parents(members: Members, distances: Matrix, before: EarlierFrame) -> Ints:
    """(n,): the earlier member at whose place each one starts: the most alike, as far as that can be known."""
    now, then = members.population, before.population
    if then and now.metric == then.metric != "given" and now.features.shape[1] == then.features.shape[1]:
        blocks = row_blocks(len(now), len(then))
        return np.concatenate([cdist(now.features[rows], then.features, now.metric).argmin(axis=1) for rows in blocks])
    places = {name: row for row, name in enumerate(before.ids) if name}
    rows = np.array([places.get(name, -1) for name in members.ids])
    survivors = np.flatnonzero(rows >= 0)
    if not len(survivors):
        return np.arange(len(now)) % len(before.ids)
    return np.where(rows >= 0, rows, rows[survivors[distances[:, survivors].argmin(axis=1)]])


def _inherited(species: Ints, of_parents: Ints) -> Ints:
    """Each species, from the largest, takes the number of most of its members' parents, or else a free one."""
    renamed = np.full_like(species, -1)
    taken: set[int] = set()
    free = np.setdiff1d(np.arange(2 * len(species)), of_parents).tolist()[::-1]
    for number in range(species.max() + 1):
        votes = of_parents[(species == number) & (of_parents >= 0)]
        name = int(np.bincount(votes).argmax()) if len(votes) else -1
        name = free.pop() if name < 0 or name in taken else name
        taken.add(name)
        renamed[species == number] = name
    return renamed


def settling(
    population: PointSet, energy: str, minimizer: str, constants: Mapping[str, float], start: Floats | None, seed: int
) -> Settling:
    """The way to rest from `start`, or from the paper's random start. Early steps, which move most, are kept most."""
    distances, n = population.distances(), len(population)
    path: list[tuple[Floats, float]] = []
    limit = _affordable(SETTLING_WORK / (20 if minimizer == "qn" else 1), n)
    chart = layout(
        distances,
        energy,
        minimizer,
        seed,
        start="random" if start is None else start,
        constants=constants,
        max_evaluations=limit,
        watch=lambda points, total: path.append((points, total)),
    )
    path = path or [(chart.points, chart.energy)]
    kept = np.unique(np.geomspace(1, len(path), min(120, SETTLING_NUMBERS // (2 * n))).round().astype(int)) - 1
    steps = np.array([starts.rescaled(path[k][0], 1) for k in kept])
    return Settling(
        steps, [path[k][1] for k in kept], chart.evaluations, measures.trustworthiness(distances, steps[-1])
    )


def _affordable(work: float, n: int) -> int:
    return int(np.clip(work / n**2, 100, 3000))
