"""The charts of a run's report, each as an SVG in a data address."""

from __future__ import annotations

import base64
import io
import itertools
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.curves import Curve, CurveLabels

if TYPE_CHECKING:  # matplotlib takes half a second to load, which only a report should pay
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#8a94a3"
LINE_COLOURS = (BLUE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
MOST_DOTS = 1500  # as shapes; more become one bitmap, which keeps the file small
LONGEST_TITLE = 46  # characters that fit along an axis
LOG_SPAN = 200  # the least ratio of the greatest value to the least, for a log axis
LARGEST = 1e300  # matplotlib cannot lay out an axis whose span overflows
_settings = threading.Lock()  # matplotlib's are global


@dataclass(frozen=True)
class Picture:
    title: str
    address: str


def convergence(
    title: str,
    numbers: Sequence[int],
    values: Sequence[float],
    last: int,
    dots: tuple[Ints, Floats] | None = None,
    label: str | None = None,
) -> Picture:
    axes = _axes("Evaluation", title)
    axes.locator_params("x", integer=True)
    if dots:
        _dots(axes, np.column_stack(dots), BLUE, "Feasible", 0.35)
        axes.set_yscale(_scale(dots[1]))
    steps = np.clip([*values, values[-1]], -LARGEST, LARGEST)
    axes.step([*numbers, last], steps, where="post", color=ORANGE if dots else BLUE, label=label)
    return _picture(axes, f"{title} over the run")


def front(x_title: str, y_title: str, values: Floats, on_front: Bools, label: str = "Front") -> Picture:
    """(n, 2) values of the feasible designs."""
    axes = _axes(x_title, y_title)
    _dots(axes, values[~on_front], BLUE, "Dominated", 0.35)
    _dots(axes, values[on_front], ORANGE, label, 1)
    axes.set(xscale=_scale(values[:, 0]), yscale=_scale(values[:, 1]))
    return _picture(axes, f"The front: {y_title} against {x_title}")


def curves(name: str, lines: Mapping[str, Curve], target: Curve | None, labels: CurveLabels) -> Picture:
    """A shape is drawn at equal scale, and a pressure coefficient upside down, as aerodynamicists read it."""
    shared = next(iter(lines.values())).x if all(line.x for line in lines.values()) else None
    axes = _axes(labels.x if shared else "Point", f"{name} ({labels.unit})" if labels.unit else name)
    colours, target_style = itertools.cycle(LINE_COLOURS), "." if labels.is_measured else "--"
    for label, line in [*lines.items(), *([("Target", target)] if target else [])]:
        x = shared and (line.x or shared)
        stations = x if x and len(x) == len(line.y) else range(1, len(line.y) + 1)
        colour = {"Baseline": GREY, "Target": ORANGE}.get(label) or next(colours)
        points = np.clip([stations, line.y], -LARGEST, LARGEST)
        axes.plot(*points, target_style if line is target else "-", color=colour, label=label, linewidth=1.3)
    if shared and _is_logarithmic(shared):
        axes.set_xscale("log")
    bare = name.rpartition(".")[2]  # without its case
    if bare == "shape":
        axes.set_aspect("equal", adjustable="datalim")
    if bare == "cp" or bare.startswith("cp_"):
        axes.invert_yaxis()
    return _picture(axes, f"The curve {name}")


def _is_logarithmic(stations: Sequence[float]) -> bool:
    """Whether they are spread evenly over two decades or more, as the frequencies of a sweep are."""
    if min(stations) <= 0:
        return False
    first, middle, last = np.log10([stations[0], stations[len(stations) // 2], stations[-1]])
    return bool(last - first >= 2 and abs(middle - (first + last) / 2) < (last - first) / 8)


def shares(objective: str, by_variable: Mapping[str, float]) -> Picture:
    axes = _axes(f"Share of the effect on {objective} (%)", "", height=max(1.6, 0.7 + 0.2 * len(by_variable)))
    places = range(len(by_variable))
    axes.barh(places, [100 * share for share in by_variable.values()], color=BLUE)
    axes.set_yticks(places, [_shorten(name, 30) for name in by_variable], parse_math=False)
    axes.yaxis.grid(False)
    axes.invert_yaxis()
    return _picture(axes, f"Importance for {objective}")


def _axes(x_title: str, y_title: str, height: float = 3.3) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure((5.4, height), layout="constrained").subplots()
    axes.set_xlabel(_shorten(x_title, LONGEST_TITLE), parse_math=False, size=9)
    axes.set_ylabel(_shorten(y_title, LONGEST_TITLE), parse_math=False, size=9)
    axes.tick_params(which="both", labelsize=8, length=0, labelcolor="#5b6678")
    axes.grid(color="#e9ecf1")
    axes.set(axisbelow=True, frame_on=False)
    return axes


def _shorten(text: str, most: int) -> str:
    """Its end stays, since names often differ only there."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def _dots(axes: Axes, points: Floats, colour: str, label: str, alpha: float) -> None:
    x, y = np.clip(points, -LARGEST, LARGEST).T
    axes.plot(x, y, "o", color=colour, label=label, alpha=alpha, ms=3.5, mew=0, rasterized=len(x) > MOST_DOTS)


def _scale(values: Floats) -> str:
    """Logarithmic by the same rule as on the run's page."""
    high = values.max()
    return "log" if 0 < values.min() < high / LOG_SPAN < 1e150 and (values < high / 10).mean() >= 0.25 else "linear"


def _picture(axes: Axes, title: str) -> Picture:
    import matplotlib

    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=8, borderaxespad=0)
    content = io.BytesIO()
    # Text stays text, so that the reader's own fonts draw names in any script.
    with _settings, matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        axes.figure.figure.savefig(content, format="svg", dpi=150, metadata={"Creator": None, "Date": None})
    return Picture(title, f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}")
