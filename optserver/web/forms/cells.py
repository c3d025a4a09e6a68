"""Values as the text of a form's field, and back, with every bit kept."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomli_w

from optserver.core.errors import InputError
from optserver.core.variables import Value
from optserver.formats.cells import parse_number, reads_two_ways
from optserver.formats.problem_file import parse_toml
from optserver.formats.variable_table import read_choices


def show(value: Value | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def read_number(text: str) -> int | float:
    if re.fullmatch(r"-?[0-9]{1,19}", text):
        return int(text)  # a seed may have more digits than a float holds
    if "," in text and reads_two_ways(text):
        raise InputError(f"could be {text.replace(',', '')} or {text.replace(',', '.')}; write one of those")
    if (number := parse_number(text)) is None:
        raise InputError(f"should be a number, not '{text[:40]}'")
    return number


def show_choices(choices: Sequence[Value]) -> str:
    """Between commas; as a JSON list if that would read back differently, as "1" or "a, b" would."""
    plain, exact = ", ".join(map(show_choice, choices)), json.dumps(list(choices), ensure_ascii=False)
    with suppress(InputError):
        if not plain.startswith("[") and json.dumps(read_choices(plain), ensure_ascii=False) == exact:
            return plain
    return exact


def show_choice(choice: Value) -> str:
    return choice if isinstance(choice, str) else json.dumps(choice)


def show_lines(entries: Sequence[str]) -> str:
    """A line for each; as a list of a problem file if that would read back differently, as "a\\nb" or " a" would."""
    if "[" not in entries and all(entry.strip().splitlines() == [entry] for entry in entries):
        return "\n".join(entries)
    return tomli_w.dumps({"v": list(entries)}, multiline_strings=True).strip().removeprefix("v = ")


def read_lines(text: str) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines[:1] != ["["]:  # by itself, that is neither a command nor a pattern
        return lines
    try:
        return list(parse_toml(f"v = {text.strip()}".encode())["v"])
    except InputError:
        raise InputError("should be a list as in a problem file: each entry in quotes, with a comma after it") from None


def show_values(values: Mapping[str, Value]) -> str:
    """A line for each, as in a problem file."""
    return tomli_w.dumps(values).strip()


def show_values_in_a_line(values: Mapping[str, Value]) -> str:
    return ", ".join(show_values(values).splitlines())


def read_values_from_a_line(text: str) -> dict[str, Value]:
    try:
        return dict(parse_toml(f"values = {{{text}}}".encode())["values"])
    except InputError:
        raise InputError('should read like mach = 0.8, gear = "down"') from None


def read_values(text: str) -> dict[str, Value]:
    return parse_toml(text.encode())


def show_rule(keys: Mapping[str, Any]) -> str:
    """The keys of an output that say where it stands, on one line of TOML."""

    def write(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"{{ {show_rule(value)} }}"
        is_plainer_as_literal = isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable()
        return f"'{value}'" if is_plainer_as_literal else tomli_w.dumps({"v": value}).strip().removeprefix("v = ")

    names = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else write(key) for key in keys)
    return ", ".join(f"{name} = {write(value)}" for name, value in zip(names, keys.values(), strict=True))


def read_rule(text: str) -> dict[str, Any]:
    """Its keys may stand between commas, or each on a line."""
    lines = filter(None, (line.strip().removesuffix(",") for line in text.splitlines()))
    try:
        return dict(parse_toml(f"rule = {{{', '.join(lines)}}}".encode())["rule"])
    except InputError:
        raise InputError('should be keys as in a problem file, such as: file = "polar.txt", column = "CD"') from None
