import io
import json
import re
import zipfile

import pytest
from django.urls import reverse

from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle
from optserver.runs.models import Project
from optserver.teams import people
from tests.api.conftest import Caller
from tests.dispatch.test_cases import WING
from tests.making import FakeSlots
from tests.web.forms import submit


@pytest.fixture
def run(make_project, owner, client):
    """Its first design has failed in the climb, and its dive has succeeded at the second attempt."""
    client.force_login(owner)
    run = lifecycle.start(make_project(**WING | {"solver": {"command": "solve", "retries": 1}}), None)
    Coordinator().tick()
    slots = FakeSlots()
    cruise, climb, dive = slots.claim(3)
    slots.report(cruise, {"CD": 0.0125}, log="cruise converged")
    for job in (climb, dive):
        slots.report(job, None, reason="exit status 1", log="a first attempt")
    slots.report(slots.claim_when_due(1)[0], None, reason="exit status 1", log="the flow separated")
    slots.report(slots.claim_when_due(1)[0], {"CD": 0.5})
    return run


def test_the_api_says_how_each_case_stands(run, owner):
    answer = Caller(owner)(f"GET runs/{run.pk}/evaluations/1")
    assert [(case["name"], case["status"], case["reason"]) for case in answer["cases"]] == [
        ("cruise", "ok", ""),
        ("climb", "failed", "exit status 1"),
        ("dive", "ok", ""),
    ]
    assert [attempt["case"] for attempt in answer["attempts"] if attempt["state"] == "ok"] == ["cruise", "dive"]


def test_the_failures_panel_names_the_case_and_shows_its_log(run, client):
    [cause] = client.get(f"{run.get_absolute_url()}findings/failures").json()["answer"]["causes"]
    assert (cause["cause"], cause["log"]) == ("exit status 1 in case climb", "the flow separated")


def test_the_solvers_input_has_a_folder_for_each_case(run, client):
    download = client.get(f"{run.get_absolute_url()}evaluations/1/input").getvalue()
    with zipfile.ZipFile(io.BytesIO(download)) as archive:
        assert json.loads(archive.read("climb/params.json"))["mach"] == 0.5


def test_an_evaluations_page_shows_its_cases_side_by_side(run, client):
    page = client.get(f"{run.get_absolute_url()}evaluations/1/").text
    table = re.search(r'id="cases">(.*?)</table>', page, re.DOTALL)[1]
    words = " ".join(re.sub("<[^>]*>", " ", table).split())
    assert "cruise climb dive Status ok failed ok" in words and "mach 0.8 0.5 0.9 CD 0.0125 0.5" in words


def test_the_form_keeps_and_changes_cases(run, client, owner):
    path = reverse("project-edit", args=[run.project_id])
    assert "go_to" in submit(client, path)
    assert Project.objects.get().problem.cases == run.problem.cases
    owner.user_permissions.add(people.code_permission())
    [fault] = submit(client, path, {("cases.values", 1): "mach: 0.6"})["faults"]
    assert (fault["field"], fault["row"]) == ("cases.values", 1)
    submit(client, path, {("cases.values", 1): "mach = 0.6"})
    assert Project.objects.get().problem.cases[1].values == {"mach": 0.6}
