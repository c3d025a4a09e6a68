"""Django's own way of running each statement gives the expected values."""

import uuid

import pytest
from django.db.models import Q

from optserver import statements
from optserver.runs import lifecycle
from optserver.runs.models import Evaluation

FIELDS = ("number", "status", "reason", "point", "values", "outputs", "seconds", "finished_at", "excluded")


def query(run_id: uuid.UUID, reason: str, *, most):
    matching = Evaluation.objects.filter(Q(reason=reason) | Q(reason__endswith="%"), run=run_id)
    return matching.order_by("-number").values_list(*FIELDS)[:most]


@pytest.fixture
def runs(make_project):
    runs = [lifecycle.start(make_project(), None) for _ in range(2)]
    for run in runs:
        statements.insert(
            [
                Evaluation(run=run, number=number, generation=0, point=run.pk.bytes, reason=reason)
                for number, reason in enumerate(["a", "'; %s --", "a", "100%"], 1)
            ]
        )
    return runs


def test_a_compiled_query_gives_each_call_its_own_rows(runs):
    compiled = statements.compiled(query)
    for run_id in (runs[0].pk, str(runs[1].pk), uuid.uuid4()):
        for reason in ("a", "'; %s --"):
            for most in (1, 5):
                assert compiled(run_id, reason, most=most) == list(query(run_id, reason, most=most))
    assert [row[0] for row in compiled(runs[1].pk, "'; %s --", most=5)] == [4, 2]


def test_an_update_stores_only_the_named_fields_of_the_given_rows(runs):
    changed = list(runs[0].evaluations.filter(number__gt=2))
    for evaluation in changed:
        evaluation.outputs, evaluation.finished_at, evaluation.reason = {"σ": [0.1]}, runs[0].created_at, "not named"
    statements.update(changed, ["outputs", "finished_at"])
    stored = Evaluation.objects.filter(outputs__isnull=False).values_list("run", "reason", "outputs", "finished_at")
    assert sorted(stored) == [(runs[0].pk, reason, {"σ": [0.1]}, runs[0].created_at) for reason in ("100%", "a")]
    assert Evaluation.objects.filter(outputs__isnull=True).count() == 6
