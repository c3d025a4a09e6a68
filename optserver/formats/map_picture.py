"""A map as a picture file."""

import io
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optserver.core.arrays import Floats

# Paul Tol's muted scheme and one more; told apart by the colour-blind too.
COLOURS = ("#332288", "#cc6677", "#117733", "#88ccee", "#ddaa33", "#882255", "#44aa99", "#999933", "#aa4499", "#ee7733")
GREY = "#9aa0a6"
MOST_NAMED = 60  # points; the names of more would hide the map


def draw_map(axes: Axes, points: Floats, groups: Sequence[str] | None, title: str, legend: bool = True) -> None:
    """The largest groups get a colour each; the rest, and a group named "", are grey."""
    names = np.array(groups if groups is not None else ["all"] * len(points))
    largest = {name for name, _ in Counter(filter(None, names)).most_common(len(COLOURS))}
    coloured = [name for name in dict.fromkeys(names) if name in largest]
    dot: dict[str, Any] = {"s": float(np.clip(4000 / len(points), 2, 22)), "linewidths": 0, "alpha": 0.85}
    axes.scatter(*points[~np.isin(names, coloured)].T, color=GREY, **dot)
    marks = [axes.scatter(*points[names == name].T, color=c, **dot) for name, c in zip(coloured, COLOURS, strict=False)]
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("#d5d9de")
    if legend and len(marks) > 1:
        key = axes.legend(
            marks, [name[:30] for name in coloured], loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        for text, handle in zip(key.get_texts(), key.legend_handles, strict=True):
            text.set(parse_math=False, fontsize=9)
            handle.set_sizes([30])  # type: ignore[union-attr]


def write_picture(points: Floats, groups: Sequence[str] | None, names: Sequence[str], title: str, kind: str) -> bytes:
    """`names` may be empty. `kind` is "png" or "svg"."""
    figure = Figure(figsize=(7, 6), layout="constrained")
    draw_map(axes := figure.subplots(), points, groups, title)
    for name, point in zip(names if len(names) <= MOST_NAMED else [], points, strict=False):
        axes.annotate(name[:30], point, (4, 2), textcoords="offset points", fontsize=8, parse_math=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a label's letters may be in no font at hand
        figure.savefig(file := io.BytesIO(), format=kind, dpi=150)
    return file.getvalue()
