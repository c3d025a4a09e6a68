import numpy as np
import pytest

from optserver.coordinator import studies
from optserver.core.errors import InputError
from optserver.core.study_grid import read_grid
from optserver.findings.study_findings import findings
from optserver.runs import lifecycle, results
from tests.coordinator.test_studies import advance, start
from tests.core.small_problems import two_spheres
from tests.making import drive, sphere

TWO = {"objectives": [{"name": "f"}, {"name": "g"}], "solver": {"command": "true"}}


@pytest.mark.parametrize(("keys", "solve"), [({}, sphere), (TWO, two_spheres)])
def test_extending_one_run_changes_neither_the_ranking_nor_any_figure(make_project, keys, solve):
    study = start(make_project(**keys), seeds=2, grid={"population": [4, 6]}, settings={"budget": 8})
    before = advance(study, solve)
    run = studies.runs_of(study).get(pk=before.ranked()[-1].runs[0].id)
    lifecycle.adjust(run, {"budget": 24})
    run.refresh_from_db()
    lifecycle.resume(run)
    drive(run, lambda design: {name: value - 100 for name, value in solve(design).items()})
    after = findings(study)
    assert after.calls == before.calls + 16

    def figures(found):
        return [(v.label, v.compared_at, v.counted, v.median, [run.value for run in v.runs]) for v in found.ranked()]

    assert figures(after) == figures(before)
    assert [sum(run.value for run in v.runs) / 2 for v in after.variants] == pytest.approx(
        [v.median[-1] for v in after.variants]
    )


def test_a_study_of_budgets_judges_each_at_its_own(make_project):
    found = advance(start(make_project(), seeds=1, grid={"budget": [4, 8]}))
    assert [(variant.compared_at, variant.calls[-1]) for variant in found.variants] == [(4, 4), (8, 8)]


def test_a_variant_that_takes_a_noisy_solver_at_its_word_does_not_win_by_luck(make_project):
    def solve(design):
        noise = np.random.default_rng(int(1e9 * (design["x1"] + 3 * design["x2"]))).standard_normal()
        return {"f": sphere(design)["f"] + 0.3 * noise}

    study = start(make_project(), seeds=1, grid={"noisy": [False, True]}, settings={"budget": 40, "population": 40})
    believing, doubting = (variant.median[-1] for variant in advance(study, solve).variants)
    assert believing == pytest.approx(doubting)  # both have solved the same designs
    found = results.load(studies.runs_of(study).first())
    assert not found.is_estimated and found.values.min() < believing - 0.1


@pytest.mark.parametrize("text", ["0,1", "0,05", "1,0", "0.2, 0,3"])
def test_a_comma_that_may_be_a_decimal_point_is_refused(text):
    with pytest.raises(InputError, match=r"mutation: write decimals with a point\. For one value write \d\.\d"):
        read_grid([f"mutation={text}"])
    assert read_grid(["mutation=0, 1", "bits=10,20"]) == {"mutation": ["0", "1"], "bits": ["10", "20"]}
