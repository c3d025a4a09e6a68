import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.dashboard.ours import filled_run
from optserver.access import sharing
from optserver.coordinator.loop import Coordinator
from optserver.runs import continuing, lifecycle, notes, results, steering
from optserver.runs.models import Attempt
from optserver.web.live import messages
from tests.making import FakeSlots, drive


@pytest.fixture
def run(make_project, owner, client):
    client.force_login(owner)
    return drive(lifecycle.start(make_project(), None), rounds=1, slots=FakeSlots(slots=3))


def test_no_query_count_grows_with_the_run(team, owner, client):
    client.force_login(owner)

    def counts(size):
        run, found = filled_run(team, size), {}
        for number in range(1, size, 20):
            notes.set_shortlisted(run, number, True, None)
            notes.add(run, owner, "seen", number)
        number = run.evaluations.filter(status="ok").first().number
        below = ["", "snapshot", "notes", "report", "findings/failures", "findings/accuracy", f"evaluations/{number}/"]
        for path in [*(f"{run.get_absolute_url()}{end}" for end in below), f"/compare/?runs={run.pk}"]:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            found[path.replace(str(run.pk), "")] = len(queries)
        return found

    assert counts(25) == counts(600)


@pytest.mark.parametrize(
    ("action", "form", "complaint"),
    [
        ("extend", {"budget": "2"}, "above the present 20"),
        ("extend", {"budget": "1e9"}, "Budget"),
        ("adjust", {"stop_after": "soon"}, "Stop after seconds: should be a number"),
        ("adjust", {"stop_after": "0"}, "Stop after seconds: should be greater than 0"),
        ("adjust", {"budget": ""}, "Budget"),
        ("add-design", {"design.x1": "2", "design.x2": "0"}, "x1 is 2, outside its bounds"),
        ("add-design", {"design.x1": "nan", "design.x2": "0"}, "x1"),
        ("add-design", {"design.x1": "0.5", "design.x2": ""}, "x2 should be a number"),
        ("exclude", {"evaluation": "9"}, "evaluation 9 has no result"),
        ("exclude", {"evaluation": "1e30"}, "evaluation: should be a whole number"),
        ("shortlist", {"evaluation": "99"}, "no evaluation 99"),
        ("add-note", {"text": " "}, "needs some plain text"),
    ],
)
def test_a_bad_request_names_its_cause(run, client, action, form, complaint):
    response = client.post(f"{run.get_absolute_url()}steer/{action}", form)
    assert response.status_code == 400
    assert complaint in response.json()["error"]


def test_an_empty_field_clears_a_stopping_rule(run, client):
    for typed, expected in (("0,5", 0.5), ("", None)):
        client.post(f"{run.get_absolute_url()}steer/adjust", {"stop_at_value": typed})
        run.refresh_from_db()
        assert run.problem.run.stop_at_value == expected


def test_a_share_link_shows_the_shortlist_and_no_notes_or_names(run, owner, client):
    notes.add(run, owner, "internal")
    notes.set_shortlisted(run, 2, True, owner)
    client.logout()
    client.get(sharing.share(run, "", None, owner)[1])
    assert client.get(f"{run.get_absolute_url()}notes").json() == {"notes": [], "shortlist": [2]}
    for path in ("", "report", "evaluations/1/"):
        text = client.get(run.get_absolute_url() + path).getvalue().decode()
        assert not any(word in text for word in ("internal", "owner", "data-steer"))


def test_an_evaluation_says_what_the_solver_should_have_written(make_project, owner, client):
    client.force_login(owner)
    project, slots = make_project(objectives=[{"name": "drag"}], solver={"command": "true"}), FakeSlots()
    evaluation = steering.try_design(project, {"x1": 0.12345678901234568, "x2": 1}, None)
    slots.report(slots.claim()[0], {"Cd": 0.0123}, log="<residual> 1e-6")
    text = client.get(evaluation.run.get_absolute_url(), follow=True).text
    assert all(
        part in text for part in ("expected drag, found Cd", "0.0123", "&lt;residual&gt;", "0.12345678901234568")
    )


@pytest.mark.parametrize(
    "path", ["evaluations/0/", "evaluations/99999999999999999999/", "evaluations/1/airfoil", "findings/x"]
)
def test_what_does_not_exist_is_not_found(run, client, path):
    assert client.get(run.get_absolute_url() + path).status_code == 404


def test_compare_refuses_what_is_no_list_of_runs(run, client):
    assert "No runs chosen" in client.get("/compare/").text
    assert client.get("/compare/?runs=1,2").status_code == 400


def test_a_continued_run_still_compares_with_the_baseline(make_project, owner, client):
    client.force_login(owner)
    variables = [{"name": name, "lower": 0, "upper": 1, "baseline": 1} for name in ("x1", "x2")]
    first = drive(lifecycle.start(make_project(variables=variables), None))
    steering.add_earlier(first, [steering.EarlierResult({"x1": 0.0, "x2": 0.0}, {"f": 0.5})])
    run = continuing.continue_as_new(first, first.problem, None)
    assert "-75%" in client.get(f"{run.get_absolute_url()}evaluations/21/").text
    assert messages.evaluations_of(results.load(run))["baseline"].tolist() == [1]


@pytest.mark.parametrize("path", ["evaluations/1/", "evaluations/1/log", "findings/failures", "report"])
def test_only_members_see_a_solvers_output(make_project, owner, client, path):
    run, slots = lifecycle.start(make_project(), None), FakeSlots()
    Coordinator().tick()
    (job,), is_live = slots.claim(1), path.endswith("log")
    if is_live:
        Attempt.objects.filter(pk=job.lease).update(log="licence server flex01")
    else:
        slots.report(job, reason="mesh failed", log="licence server flex01")

    def shown():
        return b"".join(client.get(f"{run.get_absolute_url()}{path}"))

    client.force_login(owner)
    assert b"flex01" in shown()
    client.logout()
    client.get(sharing.share(run, "", None, owner)[1])
    assert (b"running" if is_live else b"failed") in shown()
    assert b"flex01" not in shown()
