"""Failures' reasons, grouped into causes."""

import re
from collections import defaultdict
from collections.abc import Sequence

# What may differ between two failures of one cause. A digit in a name (x3) or an exit status is part of the cause.
_PATH = re.compile(r"(?<![\w.])(?:(?:/[^\s/'\"]+){2,}|0x[0-9a-f]+)", re.IGNORECASE)
_NUMBER = re.compile(
    r"\b(?:status|signal|code|errno)[ :=]*-?\d+|(?<![\w.])(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?)",
    re.IGNORECASE,
)
MOST_VARIANTS = 5  # into which recurring numbers may split one wording
LEAST_RECURRENCE = 1.5  # failures a variant, on average, for its numbers to count as recurring


def group(reasons: Sequence[str]) -> dict[str, list[int]]:
    """Each cause with the places of its reasons, the commonest first.

    Paths and numbers that vary from failure to failure read "#". A number that recurs, such as the operating point in
    "no convergence at CL 0.7", is part of the cause.
    """
    texts = [_PATH.sub("#", reason) for reason in reasons]
    wordings: dict[str, list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        wordings[_mask_numbers(text, [])].append(place)
    causes: dict[str, list[int]] = defaultdict(list)
    for places in wordings.values():
        kept = _find_recurring([texts[place] for place in places])
        for place in places:
            causes[_mask_numbers(texts[place], kept)].append(place)
    return {
        reasons[places[0]] if len({reasons[place] for place in places}) == 1 else cause: places
        for cause, places in sorted(causes.items(), key=lambda entry: -len(entry[1]))
    }


def _find_recurring(texts: list[str]) -> list[int]:
    """Which of the numbers in texts of one wording, counted from the left, take only a few values again and again."""
    columns = list(zip(*map(_NUMBER.findall, texts), strict=False))
    most = min(MOST_VARIANTS, len(texts) / LEAST_RECURRENCE)
    kept: list[int] = []
    for index in sorted(range(len(columns)), key=lambda index: len(set(columns[index]))):
        if len(set(zip(*(columns[k] for k in [*kept, index]), strict=True))) <= most:
            kept.append(index)
    return kept


def _mask_numbers(text: str, kept: list[int]) -> str:
    indices = iter(range(len(text)))
    return _NUMBER.sub(lambda found: found[0] if next(indices) in kept or not found["number"] else "#", text)
