"""Giving renamed outputs their new names in the entries of a problem that use them."""

import re
from collections.abc import Mapping
from typing import Any

from optserver_worker.formula.syntax import BOOLEANS, KEYWORDS, TOKEN


def rename_in_entry(entry: Mapping[str, Any], new_names: Mapping[str, str]) -> dict[str, Any]:
    """`entry` has the keys of an output, an objective, a constraint or a fitted curve."""
    changes: dict[str, Any] = {key: new_names.get(entry[key], entry[key]) for key in entry.keys() & {"name", "curve"}}
    if "formula" in entry:
        changes["formula"] = rename_in_formula(entry["formula"], new_names)
    if "curves" in entry:
        changes["curves"] = [rename_in_entry(fitted, new_names) for fitted in entry["curves"]]
    return {**entry, **changes}


def rename_in_formula(text: str, new_names: Mapping[str, str]) -> str:
    def rename(token: re.Match[str]) -> str:
        if (name := new_names.get(token["quoted"] or token["name"])) is None:
            return token[0]
        plain = TOKEN.fullmatch(name)
        return name if plain and plain["name"] and name not in {*KEYWORDS, *BOOLEANS} else f"`{name}`"

    return TOKEN.sub(rename, text)
