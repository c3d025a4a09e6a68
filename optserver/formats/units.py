"""Whether a column is in the unit that the problem declares. Nothing is converted."""

import re
import unicodedata

from optserver.formats.cells import is_missing, split_unit

_SYMBOLS = {
    **dict.fromkeys(("°", "degree", "degrees"), "deg"),
    **dict.fromkeys(("°c", "degc", "celsius"), "c"),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("meter", "meters", "metre", "metres"), "m"),
    **{"radian": "rad", "radians": "rad", "percent": "%", "μm": "um", "lbs": "lb", "inch": "in"},
    **{"n/mm2": "mpa", "n/m2": "pa", "rev/min": "rpm"},
}
_FACTOR = re.compile(r"([^\W\d]+|°\w?|[^\w\s/*·⋅.^()-]|(?<![\w^-])\d{2,})(?:\^|\*\*)?(-?\d)?")
_ENDING = re.compile(r"(?:(?P<stated> in | / )|[\s_,/])(?P<unit>[^\s_,]+)$")
_PREFIXED = re.compile(r"[nuμµmcdkG]?(?P<base>m|g|s|pa|n|nm|j|w|wh|hz|v|a|l|bar)", re.IGNORECASE)


def find_unit(heading: str, declared: str) -> str:
    """The unit that a heading states, as in 'mass (g)', 'mass in g' and 'mass / g', or ''.

    The last word of 'mass_g' may be anything, so it counts only if it is the declared unit with another prefix.
    """
    if unit := split_unit(heading)[1]:
        return unit
    if not (ending := _ENDING.search(heading[-60:])):
        return ""
    theirs, ours = _PREFIXED.fullmatch(ending["unit"]), _PREFIXED.fullmatch(declared)
    is_prefixed = theirs and ours and theirs["base"].lower() == ours["base"].lower()
    return ending["unit"] if is_prefixed or (ending["stated"] and len(ending["unit"]) <= 3) else ""


def units_differ(theirs: str, ours: str) -> bool:
    if any(is_missing(unit) or unit == "1" for unit in (theirs, ours)):
        return False
    is_milli_for_mega = {theirs[0], ours[0]} == {"m", "M"} and theirs[1:] == ours[1:] and ours[1:] not in ("", "m")
    return is_milli_for_mega or _normalize(theirs) != _normalize(ours)


def _normalize(unit: str) -> str:
    """One spelling for 'kg/m³', 'kg/m^3' and 'kg m^-3'."""
    plain = unicodedata.normalize("NFKC", unit).casefold().replace("−", "-")
    above, below = "", ""
    for part, text in enumerate(plain.split("/")):
        for symbol, exponent in _FACTOR.findall(text):
            factor = _SYMBOLS.get(symbol, symbol) + exponent.lstrip("-").replace("1", "")
            if bool(part) == exponent.startswith("-"):
                above += factor
            else:
                below += f"/{factor}"
    return _SYMBOLS.get(above + below, above + below)
