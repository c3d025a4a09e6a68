"""The numbers that were tuned on the benchmarks, each with what it trades. The priors are in surrogate/priors.py."""

from typing import NamedTuple

# The start.
START = 4  # designs before the models choose: more find the right basin more often, fewer leave more to the models
# Of the cube, for the first designs in turn. Users put their bounds around what they think is sound, so designs near
# the walls are mostly poor and often fail. Mixed widths hold up where that is not so.
START_WIDTHS = (0.05, 0.3, 0.6, 0.9, 0.7, 0.7, 0.7, 0.7)

# The training set.
FEWEST_TRAINED, TRAINED_PER_VARIABLE = 20, 7  # results near the best: fewer give more digits, more a wider view
TRAINED_FOR_FRONT = 60  # more, as a front is spread out
FRONT_SHARE = 0.6  # of them, at most, so that the models also see what lies behind the front
GLOBAL_SPACING = 0.01  # in the mean coordinate: the global models count closer results once

# Failures.
# A design keeps a margin of standard deviations from a failing region: more fail less often, and arrive later. It
# rises with each failure and falls with each success, so that it settles where an eighth of the designs fail.
FAILURE_MARGIN, FAILURE_UP, FAILURE_DOWN, FAILURE_MARGINS = 0.0, 0.4, 0.06, (0.0, 5.0)

# The shares of a batch. Each proposer's credit is added to its own entry, which depends on the objective's roughness.
CREDIT_MEMORY = 0.93  # of a credit, after one more result
ROUGHNESS = (0, 0.3, 0.55)
TRUST_REGION_SHARE = (5, 0.3, 0.02)  # on a rough objective its steps win often and lead nowhere
EVOLUTION_SHARE = (0.001, 0.01, 1.2)
ADDITIVE_SHARE = (0.001, 0.01, 0.02)
GLOBAL_SHARE = 1.0  # of expected improvement at first, which finds basins and is slow at the last digits
GLOBAL_RESULTS = 64  # after so many results that share has fallen to 1/e
UNTRIED_SHARE = 2.0  # about half of a batch, while a choice has a value that no design has had
FIRST_CREDITS = {"trust region": 0.2, "evolution strategy": 0.1, "additive model": 0.08}
FULL_GAIN = 0.1  # of the gap to the contenders: a local step earns its whole credit only with this much
HORIZON, HORIZON_PER_VARIABLE = 100, 50  # results over which long steps shrink, unless the budget ends sooner
LAST_SHARE, LAST_ROUGHNESS = 0.1, 0.35  # in this last part of the horizon even a rough objective is polished


class Acquisition(NamedTuple):
    """The settings of eq. 12 for one step. The designs of a batch take them in turn, from greedy to exploring."""

    reach: float
    """The region's radius, in units of the good designs' distance from the best."""
    beta: float
    """Standard deviations by which the objective is hoped to beat its mean; below 0, feared to miss it."""
    margin: float
    """Standard deviations by which constraints must hold."""
    discount: float = 0
    """For a curve: how strongly the parts of it that the model gets wrong are disregarded."""

    @property
    def is_wary(self) -> bool:
        """Whether it shuns designs that the model is unsure of."""
        return self.beta < 0


ACQUISITIONS: tuple[Acquisition, ...] = (
    Acquisition(reach=1, beta=0, margin=0.5),
    Acquisition(reach=0.3, beta=0.5, margin=1),
    Acquisition(reach=0.15, beta=1.5, margin=1),
    Acquisition(reach=0.3, beta=2, margin=0.3),
    Acquisition(reach=1, beta=2, margin=0),
    Acquisition(reach=0.3, beta=4, margin=0.5),
    Acquisition(reach=0.6, beta=4, margin=0),
    Acquisition(reach=0.3, beta=8, margin=0.5),
)
# The good designs crowd together where constraints meet, so their spread understates how far a step can go.
CONSTRAINED_ACQUISITIONS: tuple[Acquisition, ...] = (
    Acquisition(reach=2, beta=0, margin=0.5),
    Acquisition(reach=1, beta=-0.5, margin=1),
    Acquisition(reach=0.3, beta=0.75, margin=1),
    Acquisition(reach=0.6, beta=1, margin=0.3),
    Acquisition(reach=2, beta=1, margin=0),
    Acquisition(reach=0.6, beta=2, margin=0.5),
    Acquisition(reach=1.2, beta=2, margin=0),
    Acquisition(reach=0.6, beta=4, margin=0.5),
)
CONSTRAINED_ZOOM = 0.4  # at least, for the same reason
# Until a design is feasible, a margin would only hold a step close to known designs, which are all infeasible.
INFEASIBLE_ACQUISITIONS: tuple[Acquisition, ...] = (
    Acquisition(reach=2, beta=0, margin=0),
    Acquisition(reach=1, beta=0, margin=-1),
    Acquisition(reach=2, beta=0, margin=1),
)
MARGIN_UP, MARGIN_DOWN = 1.4, 0.8  # the margins' factor after an infeasible step, and after a feasible one
MARGINS = (0.3, 10)  # that factor's limits
# A Gauss-Newton step is long and good, so it is held back where the model is unsure. The other designs start from
# its end, and measure the slopes there. Here a negative beta only marks such a wary step.
CURVE_ACQUISITIONS: tuple[Acquisition, ...] = (
    Acquisition(reach=0.75, beta=-1, margin=0.5),
    Acquisition(reach=1.3, beta=-1, margin=0.3, discount=2000),
    Acquisition(reach=0.2, beta=1.5, margin=1, discount=1300),
    Acquisition(reach=0.15, beta=0, margin=1, discount=60),
    Acquisition(reach=0.25, beta=2.3, margin=0.3, discount=20),
    Acquisition(reach=0.35, beta=2.5, margin=0.5, discount=200),
    Acquisition(reach=0.2, beta=1.5, margin=0, discount=1300),
    Acquisition(reach=0.25, beta=2.3, margin=0.5, discount=20),
)
WARINESS, WARINESSES = 0.3, (1e-3, 0.03, 0.2, 1)  # of a wary step, and those that the first of a batch chooses from
KEPT_GAIN = 0.5  # of the boldest step's hoped gain: with less the steps creep along a valley, with more they overshoot
CLEAR_GAIN = 1e-3  # of the misfit
GREEDY_RESULTS = 2  # while so many of the latest have a clear gain, one design at a time is always the first step
GAINING_PER_VARIABLE, GAINING_SHARE = 2, 10  # while so many have one, the steps' share is this much larger
FIRST_SLOPES = 0.4  # of their reach, while there are too few results to know a slope in every direction
GOOD_PER_VARIABLE = 4  # designs whose spread sets the region's size
LEAST_GAIN = 1e-10  # of the gap to the contenders: a step that is not hoped to gain this much is not taken
CLOSE = 5  # places behind the best, within which a step shows that its region was not too large
WIDEN, NARROW, ZOOMS = 1.1, 0.93, (0.1, 1.5)  # the region's factor after such a step and after any other; its limits

# Expected improvement.
IMPROVEMENT_REACH = 0.25  # in each coordinate: how far the best candidate is moved by its gradient
LEAST_IMPROVEMENT = 1e-5  # of the results' spread: where less is expected, the least known design is taken instead

# The evolution strategy.
FIRST_STEP, LAST_STEP = 0.18, 0.02  # in each coordinate: long steps see past ripples, short ones find the bottom
PULL = 0.4  # of the way from the parents' mean to the trend's minimum: more is quicker, and sooner trapped

# The additive model.
SPREADS = (0.1, 0.3, 0.6)  # of a sample about the mean; 1 is Thompson sampling, too restless with many variables
MOVED_SHARES = (1, 1, 0.3, 0.05)  # of the variables; the others keep the best design's values

# A front.
POPULATION, GENERATIONS = 100, 20  # of the evolution on the models: more cost time and find little more
FRONT_REACH, FRONT_MARGIN = 0.6, 1.3  # of the descent that refines a pick, as in an `Acquisition`
EARLY_REFERENCE = 0.5  # of the front's range, added to the reference point at first: an early front lacks its ends

# Noise.
NOISE_SHARE = 0.8  # of the knowledge gradient, whose designs teach much and are seldom the best themselves
CONFIRMING, REPEATED_SHARE = 0.2, 0.25  # in this last part of the budget, up to this share of the designs are repeats
UNCERTAIN = 0.6  # of the noise: a leader whose estimate is less sure than this gains from a repeat

# Restarts.
PATIENCE, PATIENCE_PER_VARIABLE, PATIENT_ROUNDS = 40, 10, 8  # results without progress: fewer give up on slow valleys
STANDSTILL = 1e-4  # of the gap to the contenders: less is no progress
