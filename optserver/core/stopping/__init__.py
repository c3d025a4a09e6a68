"""The rules that end a run before its budget is spent. A new one is a file here, and a base of `StoppingRules`."""

from optserver.core.stopping.rule import StoppingRule
from optserver.core.stopping.stall import StallRule
from optserver.core.stopping.target import TargetRule
from optserver.core.stopping.time_limit import TimeLimitRule


class StoppingRules(StallRule, TargetRule, TimeLimitRule):
    """Their keys, as a part of `[run]`. With none set, a run spends its whole budget."""


RULES: tuple[type[StoppingRule], ...] = StoppingRules.__bases__[::-1]  # in the order of their keys
