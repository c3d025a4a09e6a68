"""A stored run names the design that is best in truth, wherever it names one."""

import csv
import io
import json

import numpy as np
import pytest
from django.urls import reverse

from optserver.cli import progress, summary
from optserver.coordinator.file_runs import ProblemFile
from optserver.core.errors import InputError
from optserver.core.experiment import Experiment
from optserver.core.noise import Estimate
from optserver.core.surrogate import smoothing
from optserver.findings import comparison, report, run_summaries
from optserver.runs import allowance, lifecycle, results, steering
from optserver.runs.experiments import enter_results
from optserver.transfer import exports
from optserver.web.live.reader import Reader
from tests.api.conftest import Caller
from tests.laboratory import REACTION, suggest
from tests.making import drive, write_problem

HILL = {
    "variables": [{"name": "x", "lower": 0, "upper": 1}],
    "objectives": [{"name": "f", "goal": "maximize"}],
    "solver": {"command": "true"},
}
LUCKY, WRONG = 20, 35  # evaluations, at x = 0.475 and 0.85; the top is at 0.3


def measure_hill():
    """Its values are 5 - 4 (x - 0.3)², with a noise of 0.06."""
    places = np.linspace(0, 1, 41)
    values = 5 - 4 * (places - 0.3) ** 2 + 0.06 * np.random.default_rng(1).normal(size=41)
    values[LUCKY - 1], values[WRONG - 1] = 5.08, 9
    values[: LUCKY - 1] = values[: LUCKY - 1].clip(max=5.05)
    return [steering.EarlierResult({"x": x}, {"f": f}) for x, f in zip(places.tolist(), values.tolist(), strict=True)]


@pytest.fixture
def noisy_run(make_project):
    run = lifecycle.start(make_project(**HILL, run={"noisy": True, "budget": 10}), None)
    steering.add_earlier(run, measure_hill())
    return run


def test_every_face_names_the_same_best_with_its_estimate_from_one_fit(noisy_run, owner, client, capsys, monkeypatch):
    fits, fit = [], smoothing.Smoother.estimate
    monkeypatch.setattr(smoothing.Smoother, "estimate", lambda *given: fits.append(1) or fit(*given))
    run, api = noisy_run, Caller(owner)
    [best] = api(f"GET runs/{run.pk}/front")["items"]
    estimate = Estimate(**best["estimates"]["f"])
    assert best["design"]["x"] == pytest.approx(0.3, abs=0.06) and abs(estimate.mean - 5) < 3 * estimate.std < 0.15
    rows = api(f"GET runs/{run.pk}/evaluations")["items"]
    assert [row["id"] for row in rows if row["is_outlier"]] == [WRONG]

    table = list(csv.DictReader(io.StringIO("".join(exports.as_csv(run)))))
    [row] = [row for row in table if row["front"] == "true"]
    assert (int(row["id"]), float(row["estimate.f.mean"])) == (best["id"], estimate.mean)
    assert (float(row["f"]), table[WRONG - 1]["estimate.is_outlier"]) == (best["values"]["f"], "1.0")
    assert json.loads("".join(exports.as_json(run)))["evaluations"][best["id"] - 1]["estimates"] == best["estimates"]

    [compared] = comparison.compare([run]).runs
    assert (compared.front, compared.progress.values[-1]) == ([best["id"]], estimate.mean)
    assert run_summaries.of(run).best == (("f", best["values"]["f"], "", estimate),)
    live = json.loads(Reader(run.pk).catch_up(0))
    assert (live["front"], live["noise"]["outliers"]) == ([best["id"]], [WRONG])

    client.force_login(owner)
    pages = [run.project.get_absolute_url(), f"{reverse('compare')}?runs={run.pk}"]
    pages.append(reverse("evaluation", args=[run.pk, best["id"]]))
    summary.show_end(run)
    texts = [report.as_html(run), capsys.readouterr().out, progress.RunDisplay(run)._read()[2]]
    assert all(str(estimate) in text for text in [*texts, *(client.get(page).text for page in pages)])
    assert ">outlier<" in client.get(reverse("evaluation", args=[run.pk, WRONG])).text
    assert len(fits) == 1


def test_an_estimate_is_written_to_the_second_digit_of_its_uncertainty():
    written = [str(Estimate(*pair)) for pair in [(1234.567, 12.3), (-0.00004, 0.0213), (987654, 4321), (0.5, 0)]]
    assert written == ["1235 ± 12", "0 ± 0.021", "987700 ± 4300", "0.5"]


def test_neither_luck_nor_an_outlier_meets_a_stopping_rule(noisy_run):
    lifecycle.adjust(noisy_run, {"stop_at_value": 5.07})
    assert drive(noisy_run, lambda design: {"f": 4.9}, rounds=1).state == "running"
    lifecycle.adjust(noisy_run, {"stop_at_value": 4.9})
    assert drive(noisy_run).message == "Stopped, as f reached 4.9."


def test_a_page_never_sees_a_surprise_lead_and_sees_its_repeat(make_project, monkeypatch):
    monkeypatch.setattr(allowance, "REST", 0)
    run = lifecycle.start(make_project(**HILL, run={"budget": 3, "batch": 1, "seed": 1}), None)
    steering.add_earlier(run, [steering.EarlierResult({"x": x / 20}, {"f": -((x / 20 - 0.3) ** 2)}) for x in range(21)])
    following, errors, told = Reader(run.pk), iter([7, 0, 0]), {"front": [7]}
    for _ in range(4):
        drive(run, lambda design: {"f": next(errors) - (design["x"] - 0.3) ** 2}, rounds=1)
        told |= json.loads(following.advance() or "{}")
        assert results.load(run).values[told["front"][0] - 1, 0] <= 0
    assert (run.state, told["noise"]["outliers"], told["noise"]["repeats"]) == ("finished", [22], [[23, 22]])


def test_a_laboratory_repeats_an_experiment_only_in_a_run_that_is_said_to_be_noisy(make_project, owner, client):
    design, other = {"temperature": 50, "catalyst": "Ni"}, {"temperature": 60, "catalyst": "Ni"}
    measured = [
        Experiment(None, made, {"yield": y}) for made, y in [(design, 90), (design, 70), (other, 86), (other, 87)]
    ]
    run = lifecycle.start(make_project(**REACTION), owner, {"noisy": True})
    assert enter_results(run, measured, owner).entered == enter_results(run, measured, owner).unchanged == [1, 2, 3, 4]
    assert results.load(run).best_rows().tolist() == [2]
    with pytest.raises(InputError, match="evaluations 1, 2 all have this design"):
        enter_results(run, [Experiment(None, design, {"yield": 75})], owner, correct=True)

    assert steering.add_design(run, other).number in suggest(run)
    client.force_login(owner)
    assert "It repeats evaluation 3" in client.get(reverse("run-experiments", args=[run.pk])).text

    exact = lifecycle.start(run.project, owner)
    enter_results(exact, measured[:1], owner)
    with pytest.raises(InputError, match="already has another result"):
        enter_results(exact, measured[1:2], owner)


def test_a_run_from_before_there_was_noise_goes_on_from_its_unchanged_file(db, tmp_path):
    file = write_problem(tmp_path)
    stored = ProblemFile(file, {"noisy": False, "stall_tolerance": 0}).new_run()
    today = ProblemFile(file, {})
    assert today.last_run() == stored
    today.go_on(stored)
    stored.refresh_from_db()
    assert (stored.problem.run.noisy, stored.problem.run.stall_tolerance) == (False, 0)
