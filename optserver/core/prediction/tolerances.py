"""How a design's parts turn out, by the models, and the margins that would let a wanted share of them pass.

Parts are sampled: at an optimum the slopes vanish, and a linear formula would give no spread.
"""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.errors import InputError
from optserver.core.prediction.parts import draw_parts, is_kept_by_construction
from optserver.core.prediction.predictor import Predictor
from optserver.core.problem import Constraint, Problem

PARTS = 4096
WITH_STD = 256  # of the parts: the models' uncertainty is averaged over these
PARTS_FOR_MARGINS = 16_384
BINS = 30
MOST_SHARE = 0.999  # that is wanted; beyond it, too few of the sampled parts fail
AIM = 0.8  # of the parts that may fail: the design will move, and its spread is known only roughly
BORDER_DOUBT = 2  # standard deviations of a classifier's border; with one, the range often misses the true share
FLAG_ADVICE = "Have the solver return how far the design is from that border."


@dataclass(frozen=True)
class OutputSpread:
    name: str
    nominal: float
    """Of the design itself."""
    mean: float
    std: float
    low: float
    high: float
    """95% of the parts lie between `low` and `high`."""
    share_within_limits: float | None
    """For a constraint."""
    causes: dict[str, float]
    """Each scattered variable's share of the variance, by a fit of its value and its square."""
    edges: list[float]
    counts: list[int]
    """A histogram of the parts."""


@dataclass(frozen=True)
class Tolerances:
    """All predicted, none solved."""

    share_feasible: float
    least_share: float
    most_share: float
    """The share if every constraint's model errs to one side, by its standard deviation, and each border by two."""
    share_failing: float
    """Of the parts, that lie where the solver is expected to fail. They count as not feasible."""
    outputs: dict[str, OutputSpread]


class _Parts:
    def __init__(self, predictor: Predictor, problem: Problem, point: Floats, count: int) -> None:
        self._predictor, self._point = predictor, point
        self.points = predictor.space.hold_inactive(draw_parts(problem, point, count))
        self.query = predictor.query(np.vstack([point, self.points]), with_std=False)
        self._few = predictor.query(self.points[:WITH_STD])
        self.constraints = [c for c in predictor.constraints.values() if not is_kept_by_construction(problem, c)]

    def predict(self, name: str) -> Floats:
        """(1 + parts, elements), with the design first."""
        return self._predictor.predict_near(name, self._point, self.query)[0]

    def measure_excesses(self, constraint: Constraint) -> Floats:
        """(1 + parts, elements, sides): past the limits of a part. A formula with no value is past them."""
        excesses = constraint.replace(margin=None).measure_excesses(self.predict(constraint.name))
        known = self._predictor.space.known
        is_known = self._predictor.problem.formulas.is_known(constraint.name)
        if is_known and known.check_limits(self._point[None], known.limits).all():
            excesses -= excesses[0].clip(0)  # it misses only by rounding, as 0.1 + 0.2 misses 0.3
        return np.nan_to_num(excesses, nan=np.inf)

    def check(self, constraint: Constraint) -> Bools:
        """(3, parts): which keep a constraint as predicted, if its model errs against them, and if it errs for them."""
        worse: Floats | float
        better: Floats | float
        if constraint.name in self._predictor.rough_flags:
            excesses = self._predictor.score_borders(constraint.name, self.query)[1:, :, None]
            worse = better = BORDER_DOUBT
        else:
            excesses, (worse, better) = self.measure_excesses(constraint)[1:], self._measure_doubts(constraint)
        return np.array([(excesses + error <= 0).all(axis=(1, 2)) for error in (0, worse, -better)])

    def check_solver(self) -> Bools:
        """(3, parts): the same for the region where the solver fails."""
        scores = self._predictor.score_failure(self.query)[1:]
        return np.array([scores + side * BORDER_DOUBT <= 0 for side in (0, 1, -1)])

    def _measure_doubts(self, constraint: Constraint) -> tuple[Floats, Floats]:
        """(1 or parts, elements, 1) twice: how much worse the output may be than predicted, and how much better.

        That is the model's standard deviation. A flag's is 0 for a part that surely keeps it.
        """
        model = self._predictor.model(constraint.name)
        if constraint.name in self._predictor.flags:
            std = np.nan_to_num(self._predictor.query(self.points).ask(model)[1])[..., None]
            return std, std
        std = np.nan_to_num(self._few.ask(model)[1]).mean(axis=0)[None, :, None]
        # A rounded result is up to half a step off, and a part half a step past the limit may be rounded back to it.
        step = self._predictor.measure_rounding(constraint.name)[:, None] * bool(model.processes)
        return np.maximum(std, step / 2), np.maximum(std, step)


def predict_tolerances(predictor: Predictor, problem: Problem, point: Floats, names: list[str]) -> Tolerances:
    """`problem` is the predictor's, or one with other scatter. `names` are the outputs to describe."""
    parts, shares = _Parts(predictor, problem, point, PARTS), {}
    passes = parts.check_solver()
    failing = float((~passes[0]).mean())
    for constraint in parts.constraints:
        within = parts.check(constraint)
        shares[constraint.name] = float(within[0].mean())
        passes &= within
    outputs = {}
    for name in names:
        means = parts.predict(name)
        values = predictor.select_worst(name, means[None])[0]
        if means.shape[1] > 1:
            values = mirror_worst(predictor.constraints[name], values, values[0])
        if not (np.isnan(values[0]) or np.isnan(values[1:]).all()):
            outputs[name] = _describe_spread(problem, name, values, parts.points, shares.get(name))
    share, least, most = passes.mean(axis=1).tolist()
    return Tolerances(share, least, most, failing, outputs)


def mirror_worst(constraint: Constraint, values: Floats, usual: float) -> Floats:
    """A list's worst element jumps between two limits. Here it keeps to the side on which the `usual` one lies."""
    low, high = constraint.part_limits
    if low is None or high is None:
        return values
    middle = (low + high) / 2
    return middle + abs(values - middle) * (1 if usual >= middle else -1)


def _describe_spread(problem: Problem, name: str, values: Floats, parts: Floats, share: float | None) -> OutputSpread:
    nominal, known = float(values[0]), ~np.isnan(values[1:])
    values, parts = values[1:][known], parts[known]
    least, low, high, most = np.quantile(values, [0.001, 0.025, 0.975, 0.999]).tolist()
    edges = np.linspace(least, most, BINS + 1)
    counts = np.bincount(np.searchsorted(edges[1:-1], values), minlength=BINS)
    mean, std, causes = float(values.mean()), float(values.std()), _find_causes(problem, values, parts)
    return OutputSpread(name, nominal, mean, std, low, high, share, causes, edges.tolist(), counts.tolist())


def _find_causes(problem: Problem, values: Floats, parts: Floats) -> dict[str, float]:
    """The greatest first."""
    varied = np.flatnonzero(np.ptp(parts, axis=0))
    if not np.ptp(values):
        return {}
    scores, centred = (parts - parts.mean(axis=0))[:, varied] / parts.std(axis=0)[varied], values - values.mean()
    terms = np.hstack([scores, (scores**2 - 1) / np.sqrt(2)])
    shares = (np.linalg.lstsq(terms, centred / centred.std())[0].reshape(2, -1) ** 2).sum(axis=0)
    return {problem.variables[varied[k]].name: float(min(shares[k], 1)) for k in np.argsort(-shares)}


def keep_share(predictor: Predictor, problem: Problem, point: Floats, share: float) -> Problem:
    """The problem with margins, so that a design near this one which keeps them has this share of feasible parts.

    Each margin is the same multiple of its constraint's spread. The multiple is the least that will do if the design
    comes to rest against every margin that it now reaches.
    """
    if not 0.5 <= round(share, 9) <= MOST_SHARE:
        raise InputError(f"The share to keep should be from 50% to {MOST_SHARE:.1%}, not {100 * share:g}%.", ("share",))
    parts = _Parts(predictor, problem, point, PARTS_FOR_MARGINS)
    constraints = [c for c in parts.constraints if c.name not in predictor.flags]
    for name in predictor.flags:
        if not constraints or (~parts.check(predictor.constraints[name])[0]).mean() > (1 - AIM) * (1 - share):
            cause = f"{name} is the same in all results that keep it, or is a status code"
            raise InputError(f"{cause}, so it can have no margin. {FLAG_ADVICE}")
    if not constraints:
        raise InputError("The problem has no constraint that a part would break.")
    excesses = [parts.measure_excesses(c).reshape(PARTS_FOR_MARGINS + 1, -1) for c in constraints]
    for constraint, each in zip(constraints, excesses, strict=True):
        if np.isinf(each).any() or abs(each).max() > 1e150:
            raise InputError(f"{constraint.name} has no value for some parts, so no margin can be found for it.")
    keeps_limits = np.all([(each[1:] <= 0).all(axis=1) for each in excesses], axis=0)
    if (failing := (keeps_limits & ~parts.check_solver()[0]).mean()) > 1 - share:
        raise InputError(f"The solver would fail on {failing:.1%} of the parts, which no margin mends. {FLAG_ADVICE}")
    slacks, changes = [-each[0] for each in excesses], [each[1:] - each[0] for each in excesses]
    stds = [np.sqrt((change**2).mean(axis=0)) for change in changes]

    def choose_margins(multiple: float) -> list[float]:
        """Of a list, the elements count that the margin reaches, or else the nearest."""
        reached = [(slack <= multiple * std) | (slack == slack.min()) for slack, std in zip(slacks, stds, strict=True)]
        return [multiple * float(std[which].max()) for std, which in zip(stds, reached, strict=True)]

    def measure_failing(multiple: float) -> float:
        rooms = map(np.maximum, slacks, choose_margins(multiple))
        return np.any([(change > room).any(axis=1) for change, room in zip(changes, rooms, strict=True)], axis=0).mean()

    if measure_failing(0) <= AIM * (1 - share):  # it needs no margin where it is, but the search will use up its room
        slacks = _approach_limits(slacks, stds)
    low, high = 0.0, 12.0
    while high - low > 0.005:
        middle = (low + high) / 2
        low, high = (middle, high) if measure_failing(middle) > AIM * (1 - share) else (low, middle)
    margins = {c.name: float(f"{m:.3g}") for c, m in zip(constraints, choose_margins(high), strict=True)}
    for constraint in constraints:
        least, most = constraint.part_limits
        if least is not None and most is not None and 2 * margins[constraint.name] > most - least:
            raise InputError(f"{constraint.name} scatters more widely than its limits allow. Only less scatter helps.")
    return problem.replace(constraints=[c.replace(margin=margins.get(c.name) or None) for c in problem.constraints])


def _approach_limits(slacks: list[Floats], stds: list[Floats]) -> list[Floats]:
    """The slacks, each less the same multiple of its spread, so that the nearest limit is reached."""
    slack, std = np.concatenate(slacks), np.concatenate(stds)
    distance = max(min(slack[std > 0] / std[std > 0], default=0), 0)
    return [each - distance * spread for each, spread in zip(slacks, stds, strict=True)]
