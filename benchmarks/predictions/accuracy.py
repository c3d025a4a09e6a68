"""Errors and coverage of `predict` beside those of the peers, on the same results."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from optserver.core.optimizer import Optimizer
from optserver.core.problem import Problem

SETTINGS = {
    ("lhs", "anywhere"): "After a plan",
    ("auto", "anywhere"): "After an optimization, anywhere",
    ("auto", "near"): "After an optimization, near the best",
}


def predict_study(study: dict) -> dict:
    optimizer = Optimizer(Problem.from_dict(study["problem"]))
    for result in study["results"]:
        optimizer.tell(result["design"], result["outputs"] or None)
    found = optimizer.explore().predict_many([test["design"] for tests in study["tests"].values() for test in tests])
    return {
        name: [[each["predicted"][name].mean for each in found], [each["predicted"][name].std for each in found]]
        for name in found[0]["predicted"]
    }


def score_study(path: Path, peers: list[str]) -> dict[str, list]:
    """For each setting and output: each model's error over the output's spread, and its share within two std."""
    study, scores = json.loads(path.read_text()), defaultdict(list)
    predicted = [predict_study(study), *(json.loads(path.with_suffix(f".{peer}").read_text()) for peer in peers)]
    places = np.array([place for place, tests in study["tests"].items() for _ in tests])
    for name in predicted[0]:
        truths = np.array([test["outputs"][name] for tests in study["tests"].values() for test in tests])
        means, stds = np.array([each[name] for each in predicted]).transpose(1, 0, 2)
        for place in study["tests"]:
            errors, there = abs(means - truths)[:, places == place], places == place
            relative = np.sqrt((errors**2).mean(axis=1)) / truths[there].std()
            setting = SETTINGS[study["problem"]["run"].get("algorithm", "auto"), place]
            scores[setting].append([relative, (errors <= 2 * stds[:, there]).mean(axis=1)])
    return scores


def report_accuracy(paths: list[Path], peers: list[str]) -> None:
    scores = defaultdict(list)
    for path in paths:
        for setting, found in score_study(path, peers).items():
            scores[setting] += found
    print("| Results | Model | Median error | Error against ours | Ours is better, worse | Within two std |")
    for setting in SETTINGS.values():
        errors, coverages = np.transpose(scores[setting], (1, 2, 0))
        for model, error, coverage in zip(["optserver", *peers], errors, coverages, strict=True):
            ratios = np.maximum(error, 1e-3) / np.maximum(errors[0], 1e-3)  # below a thousandth, all are exact
            counts = f"{(ratios > 1.1).sum()}, {(ratios < 1 / 1.1).sum()} of {len(ratios)}"
            cells = f"{np.median(error):.3f} | {np.exp(np.log(ratios).mean()):.2f} | {counts} | {coverage.mean():.1%}"
            print(f"| {setting} | {model} | {cells} |")
