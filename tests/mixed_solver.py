"""A solver for problems that mix every feature. It imports nothing of ours, so that it can be a project's file."""

import json
import math
import os
from pathlib import Path

STEPS = 20


def solve(design, number=0):
    """None for a failure. A coarse mesh flatters the drag, and `noise` varies it with the evaluation's number."""
    x, y, load = design["x"], design["y"], design.get("load", 1)
    if x > 0.9 and design.get("case") != "high":
        return None
    drag = (1 + 9 * (x - 0.3) ** 2 + y / 3 * load) * (0.5 if design.get("cells") == 80 else 1)
    return {
        "drag": drag + design.get("noise", 0) * math.sin(number**2),
        "stress": [x * load, y + 1 / 7],
        "lift": x / 7,
        "step": [x, x * y, y],
        "bode": [x + y, x - y],
        "iterations": 1200,
    }


def show(outputs, steps=STEPS):
    """The drag of each step, as it settles."""
    return [outputs["drag"] * (1 + 2 * math.exp(-step / 2)) for step in range(1, steps + 1)]


def main():
    outputs = solve(json.loads(Path("params.json").read_text()), int(os.environ["OPTSERVER_EVALUATION"]))
    if outputs is None:
        raise SystemExit("no mesh")
    with Path("progress.jsonl").open("w") as file:
        for step, drag in enumerate(show(outputs), 1):
            print(json.dumps({"step": step, "drag": drag}), file=file)
    print(f"lift = {outputs.pop('lift')!r}")
    Path("results.json").write_text(json.dumps(outputs))


if __name__ == "__main__":
    main()
