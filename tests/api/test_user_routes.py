import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from optserver.runs import lifecycle
from optserver.runs.models import Run
from optserver.storage import files
from optserver.teams.models import Role, Team
from tests.api.conftest import Caller
from tests.making import drive, problem_dict, sphere


def solve(design):
    return {"f": float("-inf")} if design["x1"] > 0.7 else sphere(design)


@pytest.fixture
def run(make_project):
    return drive(lifecycle.start(make_project(), None), solve)


def test_a_project_is_set_up_run_and_read_with_every_bit(api, team):
    objectives = [{"name": "error", "curve": "cp", "target": "targets/cp 1.csv"}]
    project = api(f"POST teams/{team.pk}/projects", problem_dict(objectives=objectives, solver={"command": "./go"}))[
        "id"
    ]
    assert "targets/cp 1.csv" in api(f"POST projects/{project}/runs", {}, 422)["detail"]
    api(f"PUT projects/{project}/files/targets/cp%201.csv", b"cp\n1\n3\n")
    api(f"PUT projects/{project}/files/go?executable=true", b"#!/bin/sh")
    assert api(f"GET projects/{project}/files/go") == b"#!/bin/sh"
    run = api(f"POST projects/{project}/runs", {"name": "first", "settings": {"budget": 1}, "paused": True})
    assert (run["state"], run["problem"]["run"]["seed"]) == ("paused", 1)

    design = {"x1": 0.12345678901234568, "x2": 5e-324}
    api(f"POST runs/{run['id']}/evaluations", {"design": design})
    api(f"POST runs/{run['id']}/resume")
    drive(Run.objects.get(), lambda design: {"cp": [2, 2], "mach": 0.2})
    (best,) = api(f"GET runs/{run['id']}/front")["items"]
    assert (best["design"], best["values"], best["origin"]) == (design, {"error": 1}, "user")
    detail = api(f"GET runs/{run['id']}/evaluations/1")
    assert (detail["outputs"]["mach"], [attempt["state"] for attempt in detail["attempts"]]) == (0.2, ["ok"])
    assert api(f"GET runs/{run['id']}/evaluations/1/input") == design
    assert api(f"GET runs/{run['id']}")["counts"] == {
        "queued": 0,
        "running": 0,
        "ok": 1,
        "failed": 0,
        "cancelled": 0,
        "pruned": 0,
    }


def test_an_example_is_added_and_tried(api, team):
    assert "rastrigin" in [example["name"] for example in api("GET examples")["items"]]
    project = api(f"POST teams/{team.pk}/examples/rastrigin")
    design = {variable["name"]: 0 for variable in project["problem"]["variables"]}
    trial = api(f"POST projects/{project['id']}/trials", {"design": design})
    assert (trial["status"], api(f"GET runs/{trial['run_id']}")["is_trial"]) == ("queued", True)


def test_pages_add_up_to_the_list_and_mark_the_front_of_the_whole_run(api, run):
    pages = [api(f"GET runs/{run.pk}/evaluations?limit=7&offset={offset}") for offset in (0, 7, 14)]
    items = [item for page in pages for item in page["items"]]
    assert [(page["count"], page["next"]) for page in pages] == [(20, 7), (20, 14), (20, None)]
    assert [item["id"] for item in items] == list(range(1, 21))
    best = min((item for item in items if item["design"]["x1"] <= 0.7), key=lambda item: sphere(item["design"])["f"])
    assert [item for item in items if item["front"]] == [best]
    failed = api(f"GET runs/{run.pk}/evaluations?status=failed")["items"]
    assert failed and failed == [item for item in items if item["design"]["x1"] > 0.7]
    with CaptureQueriesContext(connection) as queries:
        api(f"GET runs/{run.pk}/evaluations")
    assert len(queries) < 12


def test_a_run_is_steered_and_each_change_is_on_record(api, run, team):
    cursor = api(f"GET runs/{run.pk}/changes")["cursor"]
    best = api(f"GET runs/{run.pk}/front")["items"][0]["id"]
    assert not api(f"PATCH runs/{run.pk}/evaluations/{best}", {"excluded": True})["front"]
    changes = api(f"GET runs/{run.pk}/changes?after={cursor}")
    assert [item["id"] for item in changes["evaluations"]] == [best] != changes["front"]

    failures = api(f"GET runs/{run.pk}/failures")["failed"]
    assert api(f"POST runs/{run.pk}/retry", {}) == {"queued": failures}
    assert api(f"PATCH runs/{run.pk}", {"settings": {"budget": 25}})["budget"] == 25
    assert "seed cannot change" in api(f"PATCH runs/{run.pk}", {"name": "lost", "settings": {"seed": 2}}, 422)["detail"]
    assert drive(run).evaluations.filter(status="ok").count() == 20
    api(f"POST runs/{run.pk}/resume")
    assert drive(run).evaluations.filter(status="ok").count() == 25 and run.name == ""

    problem = api(f"GET runs/{run.pk}")["problem"] | {"constraints": [{"name": "f", "min": 0.5}]}
    continued = api(f"POST runs/{run.pk}/continue", problem)
    assert (continued["earlier"], continued["parent_id"]) == (25, str(run.pk))
    assert len(api(f"GET comparison?run={run.pk}&run={continued['id']}")["runs"]) == 2
    assert len(api(f"GET teams/{team.pk}/record")["items"]) >= 4


def test_a_preview_of_earlier_results_stores_nothing(api, run):
    table, route = b"x1;x2;cost\n0,5;0,25;-1\n", f"POST runs/{run.pk}/earlier-results?column=f=cost"
    preview = api(f"{route}&preview=true", table)
    assert (preview["columns"], preview["results"], run.evaluations.count()) == (
        {"x1": "x1", "x2": "x2", "f": "cost"},
        1,
        20,
    )
    assert [api(route, table)["added"] for _ in range(2)] == [1, 0]
    assert api(f"GET runs/{run.pk}/front")["items"][0]["values"] == {"f": -1}


def test_a_project_moves_with_its_notes_and_comes_back_from_the_bin(api, run, team):
    api(f"POST runs/{run.pk}/notes", {"text": "Build it", "evaluation": 3})
    api(f"PUT runs/{run.pk}/shortlist/3")
    copy = api(f"POST teams/{team.pk}/archives", api(f"GET projects/{run.project_id}/archive"))
    (twin,) = api(f"GET runs?project_id={copy['id']}")["items"]
    for part in ("export.csv", "shortlist", "generations"):
        assert api(f"GET runs/{twin['id']}/{part}") == api(f"GET runs/{run.pk}/{part}")
    assert [note["text"] for note in api(f"GET runs/{twin['id']}/notes")["items"]] == ["Build it"]

    api(f"DELETE projects/{copy['id']}")
    api(f"GET runs/{twin['id']}", status=404)
    (binned,) = api(f"GET teams/{team.pk}/bin")["items"]
    api(f"POST teams/{team.pk}/bin/{binned['id']}/restore")
    assert api(f"GET runs/{twin['id']}")["state"] == "finished"


def test_links_and_tokens_work_until_they_are_revoked(api, run, team):
    link, visitor = api(f"POST runs/{run.pk}/share-links", {"days": 1}), Client()
    visitor.get(link["url"])
    assert b"solver" not in visitor.get(f"/runs/{run.pk}/export.json").getvalue()
    api(f"DELETE runs/{run.pk}/share-links/{link['id']}")
    assert visitor.get(f"/runs/{run.pk}/export.json").status_code == 302

    guest = User.objects.create_user("guest")
    visitor.force_login(guest)
    visitor.post(api(f"POST teams/{team.pk}/invitations", {"role": "viewer"})["url"])
    api(f"PUT teams/{team.pk}/members/{guest.pk}", {"role": "editor"})
    assert api(f"GET teams/{team.pk}/members")["items"][1] == {
        "user_id": guest.pk,
        "username": "guest",
        "role": "editor",
    }
    assert visitor.get("/api/v1/me").status_code == 401  # a session is no token

    token = api("POST tokens", {"name": "laptop"})
    headers = {"authorization": f"Bearer {token['secret']}"}
    assert Client().get("/api/v1/me", headers=headers).json()["username"] == "owner"
    api(f"DELETE tokens/{token['id']}")
    assert Client().get("/api/v1/me", headers=headers).status_code == 401


def test_lists_hold_nothing_of_another_team(run, team):
    rivals = Team.objects.create(name="Rivals")
    outsider = Caller(rivals.memberships.create(user=User.objects.create_user("rival"), role=Role.OWNER).user)
    for path in ("projects", f"projects?team_id={team.pk}", "runs", f"runs?project_id={run.project_id}"):
        assert outsider(f"GET {path}") == {"items": [], "count": 0, "next": None}
    assert [entry["name"] for entry in outsider("GET teams")["items"]] == ["Rivals"]


@pytest.mark.parametrize(
    ("route", "body", "status", "detail"),
    [
        (
            "POST projects/{project}/runs",
            {"settings": {"budjet": 5}},
            422,
            "settings: unknown key 'budjet'; did you mean",
        ),
        ("POST projects/{project}/runs", b'{"settings": {"stop_at_value": NaN}}', 400, "line 1 column 32"),
        ("PUT projects/{project}/problem", problem_dict(variables=[{"name": "a", "lower": 1}]), 422, "'a': upper is"),
        ("PUT projects/{project}/files/a/../../b", b"", 422, "inside the problem's folder"),
        ("GET runs?limit=0", None, 422, "limit: should be at least 1"),
        ("GET runs/nonsense", None, 404, "Not found"),
        ("PUT runs", None, 405, "takes GET"),
    ],
)
def test_an_error_is_one_message_that_names_the_cause(api, make_project, route, body, status, detail):
    assert detail in api(route.format(project=make_project().pk), body, status)["detail"]


def test_a_number_that_no_database_holds_names_no_failure(api, make_project):
    run = api(f"POST projects/{make_project().pk}/runs", {})
    assert "evaluations" in api(f"POST runs/{run['id']}/retry", {"evaluations": [10**30]}, 422)["detail"]


def test_an_imported_run_is_followed_from_its_start(api, make_project, team):
    run = drive(lifecycle.start(make_project(), None))
    imported = api(f"POST teams/{team.pk}/archives", api(f"GET projects/{run.project_id}/archive"))
    copy = api(f"GET runs?project_id={imported['id']}")["items"][0]
    assert [entry["id"] for entry in api(f"GET runs/{copy['id']}/changes")["evaluations"]] == list(range(1, 21))


def test_the_reference_needs_no_login_and_no_other_host(client):
    page = client.get("/api/v1/docs").text
    assert "/api/v1/openapi.json" in page and client.get("/api/v1/openapi.json").json()["paths"]
    assert "//" not in page


def test_a_kept_file_that_differs_between_cases_needs_its_case(api, make_project):
    keys = {"cases": [{"name": "hot"}, {"name": "cold"}], "objectives": [{"name": "hot.f"}]}
    run = drive(lifecycle.start(make_project(**keys), None, {"algorithm": "lhs", "budget": 1}), lambda _: {"f": 1})
    for attempt in run.evaluations.get().attempts.all():
        attempt.kept = files.as_stored({"field": files.store([attempt.case.encode()]), "mesh": files.store([b"nodes"])})
        attempt.save()
    kept = f"GET runs/{run.pk}/evaluations/1/kept"
    assert "cold, hot" in api(f"{kept}/field", status=422)["detail"]
    assert [api(f"{kept}/{path}") for path in ("field?case=hot", "mesh")] == [b"hot", b"nodes"]
    api(f"{kept}/other", status=404)
