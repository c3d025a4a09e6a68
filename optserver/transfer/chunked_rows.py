"""Evaluations in chunks that are bounded in bytes as well as in rows, since one may hold megabytes of outputs."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db.models import Func, TextField
from django.db.models.functions import Cast, Coalesce, Length

from optserver.runs.models import Attempt, Run

CHUNK_ROWS = 500
CHUNK_BYTES = 2 << 20  # as Python's objects, numbers take some ten times their text

Item = TypeVar("Item")


def group_by_size(sized: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Each item comes with its size in bytes."""
    chunk: list[Item] = []
    total = 0
    for item, size in sized:
        chunk.append(item)
        if (total := total + size) >= CHUNK_BYTES or len(chunk) == CHUNK_ROWS:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def split_numbers(run: Run, last: int, with_attempts: bool = False) -> Iterator[tuple[int, int]]:
    """The first and last number of each chunk of the evaluations up to `last`. The database measures them."""
    for first in range(1, last + 1, CHUNK_ROWS):
        span = (first, min(first + CHUNK_ROWS - 1, last))
        rows = run.evaluations.filter(number__range=span).order_by("number")
        sizes = dict(rows.values_list("number", _measure("outputs")))
        if with_attempts:
            attempts = Attempt.objects.filter(evaluation__run=run, evaluation__number__range=span)
            size = _measure("log") + _measure("progress") + _measure("late_outputs") + _measure("doubted_outputs")
            for number, attempt_size in attempts.values_list("evaluation__number", size):
                sizes[number] += attempt_size
        yield from ((numbers[0], numbers[-1]) for numbers in group_by_size(sizes.items()))


def _measure(field: str) -> Func:
    return Coalesce(Length(Cast(field, TextField())), 0)
