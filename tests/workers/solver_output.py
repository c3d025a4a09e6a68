"""Random solver output with known values. `python -m tests.workers.solver_output 20000` counts the verdicts."""

import csv
import io
import math
import random
import sys
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from optserver_worker.reading.numbers import Unreadable
from optserver_worker.reading.outputs import OutputReader
from optserver_worker.reading.rule import ReadingRule

FORMS = ["%.4f", "%.6e", "%g", "%.3E", "%+.2f", "%r", "F9.3", "E11.3", "D12.4"]
HEADINGS = ["CD", "CL", "mass", "rms[Rho]", "v(out)", "V(1,2)", "S1,1", "Max stress", "Drag (N)", "T [K]", "L/D", "u_x"]
HEADINGS += ["Mode 1", "p (N m-2)", "% error"]
KEYS = {
    "count": ["iter", "#", "Time Step", "No."],
    "tens": ["Iteration", "step"],
    "time": ["Time", "Time (s)", "t"],
    "adaptive": ["time"],
    "falling": ["alpha"],
    "nodes": ["node", "Node ID", "#"],
    "names": ["case", "Load case"],
    "mixed": ["Node"],
}
NAMES = ["cruise", "climb", "in", "out", "wing", "flap", "LC1", "tip", "root"]
MESSAGES = [
    "",
    "WARNING: 3 cells clipped",
    "Writing restart file",
    "Remeshing",
    "Saved solution at step 40",
    "\nWriting the solution\n",
    "\nCheckpoint written",
    "# restart",
    "Courant Number mean: 0.12 max: 0.85",
    " reversed flow in 12 faces on pressure-outlet 5.",
    "dt = 0.001",
    "Solver:  switching to second order",
    "12 cells refined",
    "\n".join(f"refining the block b{index}" for index in range(120)),
]
ENDINGS = [
    "Done",
    "Elapsed 12.5 s",
    "\nTotal time: 3.2 s",
    "100 2000 nodes",
    "Converged in 12 iterations",
    "3 warnings, 0 errors",
    "\nrank  seconds\n   0     1.25\n   1     1.50",
    "\nMemory in use\n 512.5 1024.0",
]
STYLES = ["right", "left", "spaces", "tabs", "commas", "csv", "semicolons", "box", "pandas", "indexed csv", "numpy"]


class Case(NamedTuple):
    text: str
    keys: dict
    truth: object  # holds NaN where the solver gave no number


def write_number(rng, form):
    value = rng.uniform(-1, 1) * 10 ** rng.randint(-2, 4)
    if form[0] == "%":
        return form % value
    width, digits = map(int, form[1:].split("."))
    return write_as_fortran(value, width, f".{digits}{form[0].replace('F', 'f')}")


def write_as_fortran(value, width, form):
    text = format(value, f"{width}{form[:-1]}{'f' if form[-1] == 'f' else 'E'}").replace("E", form[-1])
    return "*" * width if len(text) > width else text


def to_number(cell):
    try:
        return float(cell.replace("D", "E"))
    except ValueError:
        return math.nan


def list_keys(rng, kind, count):
    steps = range(1, count + 1)
    numbered = rng.randint(1, count)
    keys = {
        "count": steps,
        "tens": [10 * step for step in steps],
        "time": [f"{0.25 * step:g}" for step in steps],
        "adaptive": [f"{time:.4f}" for time in accumulate(rng.uniform(0.01, 1) for _ in steps)],
        "falling": [f"{2 - step:.1f}" for step in steps],
        "nodes": rng.sample(range(1, 500), count),
        "names": rng.sample(NAMES, count),
        "mixed": [*steps[:numbered], *rng.sample(NAMES, count - numbered)],
    }
    return list(map(str, keys[kind]))


def write_lines(rng, style, rows, forms):
    """Of the headings, which may take several lines, the total, and the rows of two runs."""
    if style in ("pandas", "indexed csv"):
        indices = [str(index) for index in range(len(rows) // 2 - 1)]
        rows = [[index, *row] for index, row in zip(["", "", *indices, *indices], rows, strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if style == "right":
        pad = rng.randint(1, 4)
        fixed = [0 if form[0] == "%" else int(form[1:].split(".")[0]) for form in ["%", *forms]]
        widths = [
            max(own, len(name) + 1) if own else w + pad for own, w, name in zip(fixed, widths, rows[0], strict=True)
        ]
        lines = ["".join(map(str.rjust, row, widths)) for row in rows]
        lines[0] += rng.choice(["", "\n" + "-" * sum(widths), "\n" + "".join(" " + "-" * (w - 1) for w in widths)])
        return lines
    if style == "box":
        lines = [f"|{'|'.join(map(str.rjust, row, widths))}|" for row in rows]
        ruler = f"+{'-' * (len(lines[0]) - 2)}+"
        return [f"{ruler}\n{lines[0]}\n{ruler}", *lines[1:]]
    if style in ("left", "pandas"):
        return ["  ".join(map(str.ljust if style == "left" else str.rjust, row, widths)) for row in rows]
    rows = [[cell.strip() for cell in row] for row in rows]
    if style in ("csv", "indexed csv"):
        csv.writer(file := io.StringIO()).writerows(rows)
        return file.getvalue().splitlines()
    lines = list(map({"tabs": "\t", "commas": rng.choice([",", ", "]), "semicolons": ";"}.get(style, " ").join, rows))
    return [f"# {lines[0]}", *lines[1:]] if style == "numpy" else lines


def make_table(rng):
    style, kind, count = rng.choice(STYLES), rng.choice(list(KEYS)), rng.randint(1, 7)
    names = [rng.choice(KEYS[kind]), *rng.sample(HEADINGS, rng.randint(1, 4))]
    if style == "spaces" and names[0] == "#":  # "# CD Max stress" is also how NumPy heads three columns
        names[0] = "n"
    forms = [rng.choice(FORMS) for _ in names[1:]]
    rows = [[key, *(write_number(rng, form) for form in forms)] for key in list_keys(rng, kind, count)]
    if rng.random() < 0.15:
        rng.choice(rows)[rng.randrange(1, len(names))] = rng.choice(["nan", "-inf", "N/A", "---", "failed", ""])
    total = [rng.choice(["Total", "mean"]), *(write_number(rng, form) for form in forms)]
    earlier = [[row[0], *(write_number(rng, form) for form in forms)] for row in rows]
    head, total_line, *lines = write_lines(rng, style, [names, total, *earlier, *rows], forms)
    earlier_lines, lines = lines[:count], lines[count:]
    if rng.random() < 0.1 and style in ("right", "left", "spaces"):
        lines[-1] += rng.choice([" converged", " *", "  (tol = 1e-6)", " <- best"])
    has_headings = rng.random() < 0.9
    # In a table without headings, a message after a blank line cannot be told from the next table's title.
    breaks = [*MESSAGES, head, f"\n{head}"] if has_headings else [text for text in MESSAGES if text[:1].strip()]
    for _ in range(rng.choice([0, 0, 1, 2]) if count > 1 else 0):
        lines[rng.randrange(count - 1)] += "\n" + rng.choice(breaks)
    title = rng.choice(["Results", "Results of the analysis\n", "Results for set A"])
    top = [title, head] if has_headings else [title]
    parts = [*top, *earlier_lines, ""] if rng.random() < 0.15 else rng.choice([[], ["Solver 2.1\ncells = 120\n"]])
    parts += top
    has_total = rng.random() < 0.1 and style not in ("pandas", "indexed csv") and kind not in ("names", "mixed")
    parts += [*lines, total_line] if has_total else lines
    parts += rng.sample(ENDINGS, rng.choice([0, 0, 1, 2]))

    place, row = rng.randrange(1, len(names)), rng.randrange(count)
    number = place + 1 + (style in ("pandas", "indexed csv"))
    values = [to_number(each[place]) for each in rows]
    key = rows[row][0] if math.isnan(to_number(rows[row][0])) else float(rows[row][0])
    keys, truth = rng.choice(
        [
            ({}, values[-1]),
            ({"take": "first"}, values[0]),
            ({"take": "all"}, values),
            ({"take": "max"}, np.max(values)),
            ({"where": {str(number - place): key}}, values[row]),
        ]
    )
    keys["column"] = names[place] if has_headings and rng.random() < 0.7 else number
    keys |= {"after": "Results"} if rng.random() < 0.4 else {}
    return Case("\n".join(parts) + "\n", keys, truth)


def make_log(rng):
    label, form = rng.choice(["CD", "Max stress", "f1", "Total mass"]), rng.choice(FORMS)
    unit, sign = (
        rng.choice(["", "", " (N)", " [m^2]", " [W m-2]"]),
        rng.choice([" = ", "=", ": ", " ", " ..... ", "\t"]),
    )
    rest = rng.choice(["", " MPa", ", CL = 0.5", "   at x = 0.3", " (limit 250)", ";", "."])
    cells = [write_number(rng, form) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.15:
        cells[-1] = rng.choice(["nan", "-nan(ind)", "Infinity", "failed", "N/A", "not converged", "********"])
    lines = []
    for cell in cells:
        lines += [rng.choice(["", " ", "step 3: ", "12:30:01 "]) + label + unit + sign + cell + rest]
        lines += rng.sample([*MESSAGES[:-1], f"{label}p = 7.5", f"{label} converged after 12 steps"], rng.randint(0, 2))
    values = list(map(to_number, cells))
    keys, truth = rng.choice([({}, values[-1]), ({"occurrence": 1}, values[0]), ({"take": "all"}, values)])
    whole = (label + unit + sign).strip(" .\t")
    literal = "".join(f"\\{char}" if char in "()[]^." else char for char in (label + unit + sign).rstrip())
    group = rng.choice([r"(\S+)", r"([-+\d.eE]+)", r"(\d+\.\d+)"])
    keys |= rng.choice([{"after": label}, {"after": whole}, {"pattern": rf"{literal}\s*{group}"}])
    return Case("\n".join(lines) + "\n", keys, truth)


def make_case(seed):
    rng = random.Random(seed)
    return (make_table if seed % 4 else make_log)(rng)


def judge(case):
    """A rule reads the true value or fails with a cause. It never reads another number."""
    try:
        value = OutputReader(io.BytesIO(case.text.encode())).read(ReadingRule(name="out", **case.keys))
    except Unreadable:
        return "refused" if np.isfinite(case.truth).all() else "right"
    return "right" if value == case.truth else "wrong"


if __name__ == "__main__":
    print(Counter(judge(make_case(seed)) for seed in range(int(sys.argv[1]))))
