from datetime import timedelta

import pytest
from django.utils import timezone

from optserver.findings.pace import seconds_per_result
from optserver.runs import lifecycle
from tests.making import drive


def test_the_pace_is_that_of_recent_results_without_a_pause(make_project):
    run, start = drive(lifecycle.start(make_project(), None, {"budget": 40})), timezone.now()
    for number in range(1, 41):
        finished = start + timedelta(seconds=30 * number + 86_400 * (number > 20))
        run.evaluations.filter(number=number).update(finished_at=finished, seconds=60)
    assert seconds_per_result(run, slots=4) == pytest.approx(30, rel=0.05)
    assert seconds_per_result(run, slots=1) == 60
    assert seconds_per_result(run, slots=0) is None
