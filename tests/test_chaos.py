import pytest

from tests.chaos import Chaos, deployment

pytestmark = pytest.mark.waits


@pytest.mark.timeout(600)
def test_no_fault_loses_a_result_counts_one_twice_changes_a_design_or_leaves_a_solver(tmp_path):
    with deployment(tmp_path, seed=1, budget=24, solver_seconds=0.3) as chaos:
        chaos.inject(len(Chaos.FAULTS))
        audit = chaos.finish()
    assert audit.problems == {}
    assert set(audit.faults) == set(Chaos.FAULTS)
    assert audit.evaluations == 24 * audit.runs >= 48
