"""Tables and pictures of stored runs."""

from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.yardstick.problems import BATCH, BUDGET
from benchmarks.yardstick.score import speed_up
from benchmarks.yardstick.store import Runs, best_of_all, peer_medians

EVALUATIONS = np.arange(BATCH, BUDGET + 1, BATCH)
LIBRARIES = dict.fromkeys(["optuna-gp", "optuna-gp-log", "optuna-tpe", "optuna-tpe-independent"], "Optuna")
LIBRARIES |= {"cma-es": "pycma", "lq-cma-es": "pycma", "pymoo-ea": "pymoo", "ssa-nsga2": "pysamoo"}
LIBRARIES |= {"cobyqa": "COBYQA", "dycors": "pySOT"}


def table(runs: Runs) -> str:
    """Markdown: each case's speed-up over the best of all, and the evaluations in which `auto` matches its end."""
    lines = ["| Case | Speed-up | `auto` matches it at | Best peer at 400 | CPU s |", "|---|--:|--:|--:|--:|"]
    gains = {name: speed_up(run["curves"], [best_of_all(name)]) for name, run in runs.items()}
    for name, run in runs.items():
        peer, curve = min(peer_medians(name).items(), key=lambda entry: entry[1][-1])
        matched = EVALUATIONS[np.median(run["curves"], axis=0) <= curve[-1]]
        match, seconds = matched[0] if len(matched) else f"over {BUDGET}", np.mean(run["cpu_seconds"])
        lines.append(f"| `{name}` | {gains[name]:.2f} | {match} | {curve[-1]:.4g} ({peer}) | {seconds:.1f} |")
    total = sum(np.mean(run["cpu_seconds"]) for run in runs.values())
    return "\n".join(
        [*lines, f"| **Geometric mean, and total** | **{geometric_mean(gains.values()):.2f}** | | | {total:.0f} |"]
    )


def by_peer(runs: Runs) -> str:
    """Markdown: the speed-up over each optimizer alone, on the cases that it has run, at the best of its set-ups."""
    gains: dict[str, list[float]] = {}
    for name, run in runs.items():
        setups: dict[str, list] = {}
        for peer, curve in peer_medians(name).items():
            setups.setdefault(LIBRARIES.get(peer, peer), []).append(curve)
        for library, curves in setups.items():
            gains.setdefault(library, []).append(speed_up(run["curves"], [np.min(curves, axis=0)]))
    lines = [f"| {peer} | {len(g)} | {geometric_mean(g):.1f} | {min(g):.2f} |" for peer, g in sorted(gains.items())]
    return "\n".join(["| Peer | Cases | Speed-up | Least |", "|---|--:|--:|--:|", *lines])


def plot(runs: Runs, path: Path) -> None:
    """One panel a case: the median and range of `auto` until it matches the best peer's end, and each peer's."""
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(-(-len(runs) // 3), 3, figsize=(12, len(runs)), layout="constrained", squeeze=False)
    peers = sorted({peer for name in runs for peer in peer_medians(name)})
    lines = {}
    for panel, (name, run) in zip(panels.flat, runs.items(), strict=False):
        several = np.min(run["curves"]) < 0
        sign = -1 if several else 1
        for peer, curve in peer_medians(name).items():
            (lines[peer],) = panel.plot(EVALUATIONS, sign * curve, color=f"C{peers.index(peer)}", linewidth=1)
        bands = np.quantile(run["curves"], [0, 0.5, 1], axis=0, method="nearest")
        bands[:, 1:][:, bands[1, :-1] <= best_of_all(name)[-1]] = np.nan  # a quick run ends there
        low, middle, high = sign * bands
        panel.fill_between(EVALUATIONS, low, high, color="black", alpha=0.15, linewidth=0)
        (lines["auto"],) = panel.plot(EVALUATIONS, middle, color="black", linewidth=2)
        panel.set(title=name, xlabel="evaluations", ylabel="hypervolume" if several else "best value", xlim=(0, BUDGET))
        panel.set_yscale("linear" if several else "log")
        panel.grid(alpha=0.25)
    names = sorted(lines)
    figure.legend([lines[name] for name in names], names, loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=90)
