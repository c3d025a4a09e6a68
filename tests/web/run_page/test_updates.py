"""What a page is told must add up to what the database holds."""

import json
import struct

import numpy as np
import pytest

from optserver.core.experiment import Experiment
from optserver.runs import events, experiments, lifecycle, results, steering
from optserver.web.live import messages, reader
from tests.making import FakeSlots, drive

TWO = {"objectives": [{"name": "f1"}, {"name": "f2"}], "solver": {"command": "true"}}


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def unframed(frame):
    start = 4 + struct.unpack_from("<I", frame)[0]

    def array(table):
        return (
            np.frombuffer(frame, table["$array"], table["length"], start + table["at"]) if "$array" in table else table
        )

    return json.loads(frame[4:start], object_hook=array)


def solve(design):
    return {"f1": "-inf" if design["x2"] > 0.8 else design["x1"], "f2": 1 - design["x1"] + design["x2"]}


def test_a_snapshot_keeps_every_bit_and_numbers_the_front(make_project):
    run = lifecycle.start(make_project(), None)
    outputs = [{"f": 1.0}, {"f": "-inf"}, {"f": 0.1 + 0.2}]
    steering.add_earlier(
        run, [steering.EarlierResult({"x1": 0.12345678901234568, "x2": k / 2}, o) for k, o in enumerate(outputs)]
    )
    told = unframed(messages.snapshot(run.pk))
    f, x1, _ = told["evaluations"]["values"]
    assert (f[2], x1[0], told["front"].tolist(), told["cursor"]) == (
        0.1 + 0.2,
        0.12345678901234568,
        [3],
        events.cursor(run.pk),
    )
    assert told["evaluations"]["reasons"][told["evaluations"]["reason"][1]] == "f is not finite"


def test_a_very_wide_run_is_sent_with_its_first_variables_only(make_project, monkeypatch):
    monkeypatch.setattr(messages, "MOST_CELLS", 45)
    run = drive(lifecycle.start(make_project(), None))
    assert len(unframed(messages.snapshot(run.pk))["evaluations"]["values"]) == 2


def test_updates_follow_a_run_through_results_exclusions_and_retries(make_project):
    run, slots = lifecycle.start(make_project(**TWO), None, {"budget": 60}), FakeSlots(slots=3)
    following, statuses, front = reader.Reader(run.pk), {}, []
    for turn in range(16):
        drive(run, solve, rounds=1, slots=slots)
        if turn == 5:
            excluded = front[0]
        if turn in (5, 9):
            steering.set_excluded(run, excluded, turn == 5)
            steering.retry_failures(run)
        update = strict(following.advance() or "{}")
        rows = update.get("evaluations", {"number": [], "status": []})
        statuses |= zip(rows["number"], rows["status"], strict=True)
        front = update.get("front", front)
        found = results.load(run)
        assert front == found.numbers[found.front].tolist()
        assert [["queued", "running", "ok", "failed"][code] for code in statuses.values()] == found.statuses.tolist()
    assert following.may_measure
    following.measure()
    assert not following.may_measure
    assert 0 < strict(following.hypervolume)["hypervolume"]["values"][-1] < 1


def test_a_page_that_was_away_gets_only_what_it_missed(make_project):
    run = drive(lifecycle.start(make_project(), None))
    left_at = events.cursor(run.pk)
    lifecycle.extend(run, 25)
    following = reader.Reader(drive(run).pk)
    following.advance()
    update = strict(following.catch_up(left_at))
    assert update["evaluations"]["number"] == [21, 22, 23, 24, 25]
    assert (update["cursor"], update["run"]["state"]) == (events.cursor(run.pk), "finished")


def test_a_page_that_is_far_behind_or_from_before_a_restore_loads_afresh(make_project, monkeypatch):
    monkeypatch.setattr(reader, "MOST_ROWS", 10)
    following = reader.Reader(drive(lifecycle.start(make_project(), None)).pk)
    following.advance()
    assert strict(following.catch_up(0)) == strict(following.catch_up(following.cursor + 1)) == {"reload": True}


def test_the_hypervolume_follows_a_correction_that_leaves_the_same_designs_on_the_front(make_project, monkeypatch):
    monkeypatch.setattr(reader, "HYPERVOLUME_SECONDS", 0)
    monkeypatch.setattr(reader, "REST", 0)
    run = lifecycle.start(make_project(**TWO | {"solver": {"manual": True}}), None, state="paused")
    following = reader.Reader(run.pk)
    for middle in (0.5, 0.1):
        made = [(0, 1), (1, 0), (middle, middle)]
        entered = [Experiment(None, {"x1": k / 2, "x2": 0}, {"f1": a, "f2": b}) for k, (a, b) in enumerate(made)]
        experiments.enter_results(run, entered, None, correct=True)
        following.advance()
        assert following.may_measure
        following.measure()
        dominated = 1.1**2 - (1 - (1 - middle) ** 2)
        assert strict(following.hypervolume)["hypervolume"]["values"][-1] == pytest.approx(dominated / 1.1**2, abs=1e-5)
