"""The base of user-written tables: strict keys, and errors in the user's terms."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from optserver.core.errors import InputError, Mistake, Place

SHOWN_ERRORS = 5  # a table pasted in the wrong order breaks every row; a few say enough
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)  # for a key's fixed words

# Our words for pydantic's kinds of error. A kind that is not listed goes by the type that it starts with.
CAUSES = {
    "missing": "is required",
    "extra_forbidden": "is not a known key",
    "greater_than": "should be greater than {gt}, not {found}",
    "greater_than_equal": "should be at least {ge}, not {found}",
    "less_than": "should be less than {lt}, not {found}",
    "less_than_equal": "should be at most {le}, not {found}",
    "finite_number": "should be a finite number, not {found}",
    "literal_error": "should be {expected}, not {found}",
    "enum": "should be {expected}, not {found}",
    "too_short": "must not be empty",
    "too_long": "should have at most {max_length:,} entries",
    "string_too_short": "must not be empty",
    "string_too_long": "should have at most {max_length:,} characters",
    "string_pattern_mismatch": "cannot be {found}",
    "string_unicode": "holds a character that is not valid Unicode",
}
TYPES = {
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "a table of keys and values",
    "model": "a table of keys and values",
    "uuid": "an id",
}


class Table(BaseModel):
    """A frozen table of keys, in which a misspelt key is an error with a suggestion.

    A validator raises `InputError(cause, place)`, with the place counted from its own table.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            for key in data:
                if key not in cls.model_fields:
                    raise InputError(f"unknown key '{key}'; {suggestion(str(key), cls.model_fields)}", (str(key),))
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise refusal(list_mistakes(error.errors()), data) from None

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


def quote(value: Any) -> str:
    """A value of any size, short enough for a message."""
    if isinstance(value, int) and abs(value) >= 10**40:  # Python refuses to write out thousands of digits
        return "a number of over 40 digits"
    return reprlib.repr(value)


def refusal(mistakes: Iterable[Mistake], data: Any) -> InputError:
    """The error for mistakes in `data`, which is a table or the keys that were meant to make one."""
    listed = list(dict.fromkeys(mistakes))
    return InputError("\n".join(_describe(mistake, data) for mistake in listed[:SHOWN_ERRORS]), mistakes=listed)


def list_mistakes(errors: Iterable[Mapping[str, Any]]) -> list[Mistake]:
    """Pydantic's errors in our words, each with its whole place."""
    mistakes = []
    for error in errors:
        place: Place = tuple(error["loc"])
        raised = error.get("ctx", {}).get("error")
        if isinstance(raised, InputError):
            mistakes += [Mistake(inner.cause, place + inner.place) for inner in raised.mistakes]
        else:
            mistakes.append(Mistake(_word_cause(error), place))
    return mistakes


def _word_cause(error: Mapping[str, Any]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    found = quote(error["input"]) if "input" in error else "that"
    if kind == "value_error":
        return str(context["error"])
    if kind in CAUSES:
        whole = {key: int(value) for key, value in context.items() if isinstance(value, float) and value.is_integer()}
        return CAUSES[kind].format(found=found, **context | whole)
    if wanted := TYPES.get(kind.partition("_")[0]):
        return f"should be {wanted}, not {found}"
    return f"cannot be {found}"


def _describe(mistake: Mistake, data: Any) -> str:
    """One mistake as `variables 'radius', upper: cause`, naming a list's entry as the user did."""
    places: list[str] = []
    for step in mistake.place:
        data = dict(data) if isinstance(data, BaseModel) else data
        if isinstance(step, int):
            data = data[step] if isinstance(data, list | tuple) else None
            name = data.get("name") if isinstance(data, Mapping) else getattr(data, "name", None)
            entry = f"'{name}'" if name and isinstance(name, str) else f"#{step + 1}"
            places[-1:] = [" ".join([*places[-1:], entry])]
        elif step != "[key]":  # pydantic's mark for a key, rather than its value
            places.append(step)
            data = data.get(step) if isinstance(data, Mapping) else None
    if places and re.search(rf"\b{re.escape(places[-1])}\b", mistake.cause):
        places.pop()  # the cause names it
    return f"{', '.join(places)}: {mistake.cause}" if places else mistake.cause
