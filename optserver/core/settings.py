"""The `[run]` table of a problem: which algorithm searches, and for how long."""

from typing import Annotated, Literal

from pydantic import Field

from optserver.core import limits
from optserver.core.schema import AnyCase
from optserver.core.stopping import StoppingRules
from optserver.core.variables import Number, Whole

AlgorithmName = Literal["auto", "ipe", "ga", "lhs", "sobol", "grid", "oat", "table"]
Share = Annotated[Number, Field(ge=0, le=1)]

SEEDED_BATCH = 8  # a seeded run may not depend on the number of workers
STUDY_SEEDS = 5  # by default; the fewest whose quartiles are runs of their own
PLANS = ("lhs", "sobol", "grid", "oat", "table")  # of experiments; a table's designs are given to its run
GA_KEYS = ("population", "crossover", "mutation", "tournament", "bits", "sharing_radius", "niching")
IPE_KEYS = ("neighbours", "exact_share", "exact_generations")
OWN_KEYS = {"ga": GA_KEYS, "ipe": GA_KEYS + IPE_KEYS, "grid": ("levels",), "oat": ("levels",)}


class RunSettings(StoppingRules):
    algorithm: Annotated[AlgorithmName, AnyCase] = "auto"
    budget: Whole = Field(400, ge=1, le=limits.EVALUATIONS)
    batch: Whole | None = Field(None, ge=1, le=limits.EVALUATIONS)
    seed: Whole | None = Field(None, ge=0, lt=2**63)
    steady: bool | None = None
    noisy: bool | None = None
    prune: bool = False  # whether to end solves whose progress shows that they cannot matter

    # `grid` and `oat`: how many values each variable takes, its bounds among them.
    levels: Whole = Field(3, ge=2, le=limits.EVALUATIONS)

    # `ga` and `ipe`. The defaults are those of Giotis, Giannakoglou and Périaux, table 1.
    population: Whole = Field(50, ge=2, le=limits.MAP_POINTS)
    crossover: Share = 0.85
    mutation: Share = 0.005
    tournament: Share = 0.85
    bits: Whole = Field(10, ge=1, le=52)
    sharing_radius: Number = Field(0.1, gt=0, le=1)
    niching: Annotated[Literal["none", "sharing", "crowding"], AnyCase] = "none"

    # `ipe` only: T, σ and the length of phase 1.
    neighbours: Whole = Field(15, ge=1, le=500)
    exact_share: Number = Field(0.1, gt=0, le=1)
    exact_generations: Whole = Field(2, ge=1)

    @property
    def is_plan(self) -> bool:
        """Whether its designs are laid out beforehand, so that no result changes them."""
        return self.algorithm in PLANS

    @property
    def is_genetic(self) -> bool:
        """Whether it proposes whole generations, however many designs are asked for."""
        return self.algorithm in ("ga", "ipe")

    @property
    def _is_paced_by_seed(self) -> bool:
        """Whether its seed's promise takes whole generations. In a plan, only pruning depends on what has finished."""
        return self.seed is not None and (self.prune or not self.is_plan)

    @property
    def is_steady(self) -> bool:
        """Whether a free slot is refilled without waiting for its generation."""
        if self.steady is not None:
            return self.steady
        return not self.is_genetic and not self._is_paced_by_seed

    def uses(self, key: str) -> bool:
        """Whether a key has any effect on the chosen algorithm."""
        return key in OWN_KEYS.get(self.algorithm, ()) or not any(key in keys for keys in OWN_KEYS.values())

    def batch_for(self, slots: int) -> int:
        """How many evaluations to keep under way when workers offer this many slots."""
        return self.batch or (SEEDED_BATCH if self._is_paced_by_seed else slots)
