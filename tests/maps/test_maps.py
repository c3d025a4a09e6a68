import base64
import multiprocessing

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from optserver.core.errors import InputError
from optserver.maps import children, datasets, maps
from optserver.maps.sources import DatasetSource, RunSource
from optserver.runs import lifecycle, results
from tests.making import FakeSlots, drive, sphere


def all_frames(source, energy="C"):
    frames, after, pending = {}, -1, 1
    while pending:
        page = maps.frames_after(source, energy, after)
        frames |= {frame["generation"]: frame for frame in page.frames}
        after, pending = page.cursor, page.pending
    return list(frames.values())


def with_curve(design):
    return {"error": "no mesh"} if design["x1"] > 0.8 else sphere(design) | {"cp": [0, design["x2"]]}


@pytest.fixture
def start(make_project):
    def start(**settings):
        run = {"algorithm": "ga", "budget": 40, "population": 12, "seed": 1} | settings
        return lifecycle.start(make_project(run=run), None)

    return start


@pytest.fixture
def stream(team, owner):
    return datasets.open_stream(team, owner, "outside")


def test_each_generation_has_a_frame_of_its_whole_population(start):
    run = drive(start(algorithm="ipe"))
    frames = all_frames(RunSource(run))
    assert [frame["generation"] for frame in frames] == list(range(1, run.generations.count() + 1))
    assert all(9 <= len(frame["ids"]) <= 12 for frame in frames[:-1])  # a new design bred twice stands once
    assert {int(number) for frame in frames for number in frame["ids"] if number} == set(range(1, 41))
    screened = next(frame for frame in frames if "" in frame["ids"])
    [(name, predicted)] = screened["columns"]
    assert (name, [value is None for value in predicted]) == ("f", list(map(bool, screened["ids"])))


def test_a_page_gets_true_distances_without_the_matrix(start):
    run = drive(start(), rounds=1)
    unit = results.load(run).points[:12]
    wanted = cdist(unit, unit, "cityblock") / 2
    source = RunSource(run)
    frame, sketch = all_frames(source)[0], maps.sketch(source, 1)
    features = np.frombuffer(base64.b64decode(sketch["features"]), "<f4").reshape(12, 2)
    np.testing.assert_allclose(cdist(features, features, sketch["metric"]), wanted, atol=1e-6)
    assert maps.distances_from(source, 1, 3) == pytest.approx(wanted[3])
    assert (frame["diversity"], frame["largest"]) == pytest.approx((wanted.sum() / (12 * 11), wanted.max()))
    assert (sketch["digest"], sketch["exact"]) == (frame["digest"], True)


def test_frames_are_kept_and_later_ones_follow(start, monkeypatch):
    run = drive(start(), rounds=4)
    early = all_frames(RunSource(run))
    frames = all_frames(RunSource(drive(run)))
    assert len(frames) > len(early) > 0
    assert frames[: len(early)] == early
    monkeypatch.delattr(children, "compute")
    assert all_frames(RunSource(run)) == frames


def test_a_map_by_phenotype_fills_in_as_results_come_and_leaves_out_failures(start):
    slots = FakeSlots(slots=4)
    run = drive(start(), with_curve, rounds=1, slots=slots)
    [partial] = all_frames(RunSource(run, "objectives"))
    found = results.load(drive(run, with_curve, slots=slots))
    succeeded = found.ok & (found.generations == 1)
    assert len(partial["ids"]) < succeeded.sum() < 12
    for distance in ("objectives", "curve:cp"):
        assert all_frames(RunSource(run, distance))[0]["ids"] == list(map(str, found.numbers[succeeded]))
    assert all_frames(RunSource(run, "objectives"))[0]["largest"] == pytest.approx(1)


def test_one_map_holds_the_whole_run(start):
    [frame] = all_frames(RunSource(drive(start()), whole_run=True))
    assert frame["ids"] == list(map(str, range(1, 41)))


def test_a_run_that_has_no_generation_or_no_success_has_no_frame(start):
    run = start()
    assert all_frames(RunSource(run)) == all_frames(RunSource(run, whole_run=True)) == []
    assert all_frames(RunSource(drive(run, lambda design: None), "objectives")) == []
    with pytest.raises(InputError, match="genotype, weighted, objectives"):
        RunSource(run, "curve:cp")


def test_a_long_series_is_thinned_and_comes_in_pieces(stream, monkeypatch):
    monkeypatch.setattr(maps, "MOST_FRAMES", 4)
    monkeypatch.setattr(maps, "BATCH_FRAMES", 2)
    for number in range(1, 11):
        datasets.add_generation(stream, number, rows=[[0], [number]])
    assert maps.frames_after(DatasetSource(stream), "C").pending == 2
    assert [frame["diversity"] for frame in all_frames(DatasetSource(stream))] == [1, 5, 9, 10]


def test_settling_goes_downhill_and_obeys_its_constants(stream):
    datasets.add_generation(stream, 1, rows=np.random.default_rng(0).random((20, 3)).tolist())
    first = maps.settling(DatasetSource(stream), 1, "A", "cg", {}, None, 0)
    assert first["energies"] == sorted(first["energies"], reverse=True)
    second = maps.settling(DatasetSource(stream), 1, "A", "lbfgs", {"d0": 3}, first["steps"][-1], 0)
    assert second["steps"][0] == pytest.approx(first["steps"][-1], abs=0.01)
    assert second["energies"][-1] < first["energies"][-1]
    with pytest.raises(InputError, match="d0: 99"):
        maps.settling(DatasetSource(stream), 1, "A", "cg", {"d0": 99}, None, 0)


def test_maps_go_on_after_their_process_has_died(stream):
    datasets.add_generation(stream, 1, rows=[[0], [1]])
    all_frames(DatasetSource(stream))
    children = [child for child in multiprocessing.active_children() if child.name == "optserver-maps"]
    for child in children:
        child.kill()
        child.join()
    assert children
    assert len(all_frames(DatasetSource(stream), "A")) == 1


def test_a_population_may_be_sent_twice_but_not_rewritten(stream):
    for _ in range(2):
        datasets.add_generation(stream, 5, rows=[[0], [1]], columns={"fitness": [1.5, None]})
    for number, rows in [(5, [[0], [2]]), (4, [[0], [1]])]:
        with pytest.raises(InputError, match="generation 5 is already stored"):
            datasets.add_generation(stream, number, rows=rows)
    assert [frame["columns"] for frame in all_frames(DatasetSource(stream))] == [[["fitness", [1.5, None]]]]


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ({}, "either distances"),
        ({"rows": [[1, 2], [3]]}, r"rows\[1\] has 1"),
        ({"rows": [[1e200], [3]]}, "beyond"),
        ({"distances": [[0, 1], [2, 0]]}, "symmetric"),
        ({"rows": [[1], [3]], "columns": {"fitness": [1]}}, "fitness: 1 values for 2"),
    ],
)
def test_a_bad_population_is_refused(stream, population, message):
    with pytest.raises(InputError, match=message):
        datasets.add_generation(stream, 1, **population)
    assert not stream.generations.exists()
