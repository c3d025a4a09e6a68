"""Lengths of time, as people write them for a batch system."""

import re

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def read_duration(text: str) -> float | None:
    """Seconds in `90s`, `3h50m` or `03:50:00`. A bare number gives None: Slurm reads it as minutes."""
    text = text.replace(" ", "").lower()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        return sum(float(part or 0) * unit for part, unit in zip(clock.groups(), UNITS.values(), strict=True))
    if re.fullmatch(r"(\d+(\.\d+)?[dhms])+", text):
        return sum(float(amount) * UNITS[unit] for amount, unit in re.findall(r"([\d.]+)(\w)", text))
    return None
