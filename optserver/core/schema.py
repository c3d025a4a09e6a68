"""The base of user-written tables: strict keys, and errors in the user's terms."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from optserver.core.errors import InputError

SHOWN_ERRORS = 5  # a table pasted in the wrong order breaks every row; a few say enough
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)  # for a key's fixed words


class Table(BaseModel):
    """A frozen table of keys, in which a misspelt key is an error with a suggestion."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'; {suggestion(str(key), cls.model_fields)}")
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            causes = [_describe(details, data) for details in error.errors()[:SHOWN_ERRORS]]
            raise InputError("\n".join(dict.fromkeys(causes))) from None

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON or TOML values that `from_dict` reads back, without the keys left at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some keys changed."""
        return self.from_dict({name: getattr(self, name) for name in type(self).model_fields} | changes)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Says what a wrong word should probably have been."""
    options = list(known)
    if close := difflib.get_close_matches(word.lower(), options, n=1):
        return f"did you mean '{close[0]}'?"
    return f"expected one of {', '.join(options)}" if options else "none is declared"


def _describe(details: ErrorDetails, data: Any) -> str:
    """One error as `variables 'radius', upper: cause`, naming a list's entry as the user did."""
    places: list[str] = []
    for step in details["loc"]:
        if isinstance(step, int) and isinstance(data, list | tuple) and places:
            data = data[step]
            name = data.get("name") if isinstance(data, Mapping) else None
            places[-1] += f" '{name}'" if name else f" #{step + 1}"
        elif isinstance(data, Mapping) and (step in data or details["type"] == "missing"):
            places.append(str(step))
            data = data.get(step)
    return f"{', '.join(places)}: {cause(details)}" if places else cause(details)


def cause(details: ErrorDetails) -> str:
    """What is wrong, without where."""
    if details["type"] == "missing":
        return "is required"
    if details["type"] in ("too_short", "string_too_short") and not details["input"]:
        return "must not be empty"
    if details["type"] == "value_error":
        return details["msg"].removeprefix("Value error, ")
    return f"{details['msg'].removeprefix('Input ')}, not {repr(details['input'])[:60]}"
