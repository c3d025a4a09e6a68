"""The one error that users are shown as a message, without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value, such as ("variables", 2, "upper")."""


@dataclass(frozen=True)
class Mistake:
    cause: str
    """What is wrong, for showing beside the value."""
    place: Place = ()


class InputError(ValueError):
    """Something that the user gave cannot be used.

    The message names the file, the key and the cause. `mistakes` holds the same for a form or a program: one with
    the message and its `place`, unless several are given.
    """

    def __init__(self, message: str, place: Place = (), mistakes: Sequence[Mistake] = ()) -> None:
        super().__init__(message)
        self.mistakes = tuple(mistakes) or (Mistake(message, place),)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts a file's name, or another source, in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        placed = [mistake for mistake in error.mistakes if mistake.place]
        raise InputError(f"{source}: {error}", mistakes=placed) from None
