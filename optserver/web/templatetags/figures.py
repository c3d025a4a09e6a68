"""Numbers in templates."""

from django import template

from optserver.core.variables import Value
from optserver.web.forms import cells

register = template.Library()
NONE = "–"


@register.filter
def rounded(value: Value | None, digits: int = 6) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else exact(value)


@register.filter
def exact(value: Value | None) -> str:
    """With every bit, so that it can be copied into a solver's input."""
    return NONE if value is None else cells.show(value)


@register.filter
def with_unit(name: str, units: dict[str, str]) -> str:
    return f"{name} ({units[name]})" if name in units else name


@register.filter
def percent(share: float) -> str:
    """Nearly all is not all, and a few are not none."""
    return "over 99.9%" if 0.999 < share < 1 else "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
