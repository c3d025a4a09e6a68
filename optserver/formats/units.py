"""Whether a column is in the unit that the problem declares. Nothing is converted."""

import re
import unicodedata

from optserver.formats.cells import is_missing, split_unit

_PREFIXES = {"kilo": "k", "milli": "m", "centi": "c", "micro": "u", "μ": "u", "mega": "m", "giga": "g"}
_NAMES = {
    "gram": "g",
    "meter": "m",
    "metre": "m",
    "second": "s",
    "sec": "s",
    "newton": "n",
    "pascal": "pa",
    "watt": "w",
}
_NAME = re.compile(rf"({'|'.join(_PREFIXES)})?(?:({'|'.join(_NAMES)})s?|([ms]))")
_SYMBOLS = {
    **dict.fromkeys(("°", "degree", "degrees"), "deg"),
    **dict.fromkeys(("°c", "degc", "celsius"), "c"),
    **dict.fromkeys(("lbs", "lbm", "pound", "pounds"), "lb"),
    **{"radian": "rad", "radians": "rad", "percent": "%", "inch": "in", "inches": "in"},
    **{"n/mm2": "mpa", "n/m2": "pa", "rev/min": "rpm"},
}
_FACTOR = re.compile(r"([^\W\d]+|°\w?|[^\w\s/*·⋅.^()-]|(?<![\w^-])\d{2,})(?:\^|\*\*)?(-?\d)?")
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_ENDING = re.compile(r"(?:(?P<stated> in | / )|[\s_,/])(?P<unit>[^\s_,]+)$")
# The units of one quantity, as `_normalize` spells them. They tell a unit from another word where its place does not.
_QUANTITIES = (
    *(f"[numckg]?{base}" for base in ("m2", "m3", "s", "nm", "j", "w", "hz", "v")),
    "[mk]?g|lb|oz|tonnes?",
    "[numck]?m|ft",
    "[hkmg]?pa|m?bar|[pk]si",
    "[km]?n|lbf",
    "deg|rad",
)


def find_unit(heading: str, declared: str) -> str:
    """The unit that a heading states, as in 'mass (g)', 'mass in g' and 'mass / g', or ''.

    The last word of 'mass_g', or the brackets in 'mass (g) dry', count only with a unit of the declared one's quantity.
    """
    if unit := split_unit(heading)[1]:
        return unit
    ending = _ENDING.search(heading[-60:])
    if ending and ending["stated"] and len(ending["unit"]) <= 3:
        return ending["unit"]
    words = [*_BRACKETS.findall(heading[:200]), *([ending["unit"]] if ending else [])]
    return next((word for word in words if find_quantity(word) == find_quantity(declared) != ""), "")


def find_quantity(unit: str) -> str:
    """The same text for all common units of one quantity, and '' for any other word."""
    return next((units for units in _QUANTITIES if re.fullmatch(units, _normalize(unit[:60]))), "")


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
            if name := _NAME.fullmatch(symbol):
                symbol = _PREFIXES.get(name[1], "") + _NAMES.get(name[2], name[3])
            factor = _SYMBOLS.get(symbol, symbol) + exponent.lstrip("-").replace("1", "")
            if bool(part) == exponent.startswith("-"):
                above += factor
            else:
                below += f"/{factor}"
    return _SYMBOLS.get(above + below, above + below)
