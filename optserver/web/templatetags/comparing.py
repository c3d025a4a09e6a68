"""What a list of runs needs in order to offer only those that can be compared."""

from django import template

from optserver.core import limits
from optserver.findings import comparison

register = template.Library()
register.filter("goals", comparison.describe_goals)


@register.simple_tag
def most_compared_runs() -> int:
    return limits.COMPARED_RUNS
