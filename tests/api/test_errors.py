import errno
from uuid import uuid4

import pytest
from django.db import OperationalError

from optserver.runs import lifecycle, projects
from tests.making import problem_dict


def test_a_refusal_gives_the_place_of_each_mistake(api, team):
    problem = problem_dict(variables=[{"name": "x", "lower": 1, "upper": 0}], run={"seed": 10**400})
    assert api(f"POST teams/{team.pk}/projects", problem, 422) == {
        "detail": "variables 'x': upper (0) is below lower (1)\nrun, seed: is too large a number",
        "mistakes": [
            {"place": ["variables", 0, "upper"], "cause": "upper (0) is below lower (1)"},
            {"place": ["run", "seed"], "cause": "is too large a number"},
        ],
    }


def test_a_built_in_is_checked_for_the_outputs_that_it_returns(api, team):
    answer = api(f"POST teams/{team.pk}/projects", problem_dict(objectives=[{"name": "drag"}]), 422)
    assert answer["detail"] == "objectives 'drag', name: rastrigin returns no 'drag'; expected one of f"


def test_every_error_has_the_same_shape(api, team, make_project, settings):
    run, long = lifecycle.start(make_project(), None), "9" * 23
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1 << 20
    for route, body, status, words in [
        (f"GET runs/{run.pk}/evaluations/{long}", None, 404, "Not found"),
        (f"DELETE runs/{run.pk}/notes/{long}", None, 404, "Not found"),
        (f"DELETE teams/{team.pk}/members/{long}", None, 404, "Not found"),
        (f"GET runs/{run.pk}/evaluations?limit=many", None, 422, "limit: should be a whole number"),
        ("POST teams", b" " * (2 << 20), 413, "past the limit of 1 MB"),
        ("POST teams", b"{", 400, "not valid JSON"),
        ("POST teams", {"name": 3}, 422, "name: should be text, not 3"),
        ("PUT teams", {}, 405, "not PUT"),
        ("GET nothing", None, 404, "lists the routes"),
    ]:
        answer = api(route, body, status)
        assert answer.keys() == {"detail", "mistakes"}
        assert words in answer["detail"]


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(OSError(errno.ENOSPC, "No space"), 507, "disk is full"), (OperationalError("secret"), 500, "server's log")],
)
def test_trouble_on_the_server_is_answered_in_json(api, team, monkeypatch, error, status, words):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(projects, "create", fail)
    api.client.raise_request_exception = False
    assert words in api(f"POST teams/{team.pk}/projects", problem_dict(), status)["detail"]


@pytest.mark.urls("optserver.workers_site")
def test_the_site_that_a_command_serves_answers_errors_in_json_too(api, monkeypatch):
    assert "lists the routes" in api("GET nothing", status=404)["detail"]
    monkeypatch.setattr("ninja.operation.Operation._run_checks", lambda *arguments: 1 / 0)
    api.client.raise_request_exception = False
    assert "server's log" in api(f"PUT worker/leases/{uuid4()}/kept/flow.vtk", b"", 500)["detail"]
