import io

import openpyxl
from django.urls import reverse
from playwright.sync_api import expect

from optserver.client import Client
from optserver.runs import lifecycle, steering
from optserver.runs.models import Project
from tests.laboratory import REACTION
from tests.making import write_problem
from tests.web.forms import submit


def test_an_editor_makes_a_project_manual_in_the_form(client, owner, make_project):
    client.force_login(owner)
    path = f"{make_project().get_absolute_url()}edit/"
    for changes in ({"solver.kind": "manual"}, {}):
        assert "go_to" in submit(client, path, changes)
        assert Project.objects.get().definition["solver"] == {"manual": True}


def test_a_changed_design_without_a_result_is_not_dropped_in_silence(client, owner, make_project):
    client.force_login(owner)
    run = lifecycle.start(make_project(solver={"manual": True}), None)
    first, second = (steering.add_design(run, {"x1": x1, "x2": 0.1}, None).number for x1 in (0.25, 0.5))
    path, result = reverse("run-experiments", args=[run.pk]), {f"{first}.output.f": "3"}
    (fault,) = submit(
        client, path, result | {f"{second}.design.x1": "0.55", f"{first}.failed": "", f"{second}.failed": ""}
    )["faults"]
    assert fault["field"] == f"{second}.design.x1" and "0.5" in fault["message"]
    assert not run.evaluations.filter(status="ok").exists()
    assert "go_to" in submit(client, path, result | {f"{first}.failed": "", f"{second}.failed": ""})


def test_a_variable_that_a_changed_design_makes_active_needs_its_value(client, owner, make_project):
    client.force_login(owner)
    variables = [
        {"name": "additive", "type": "choice", "choices": ["none", "salt"]},
        {"name": "grams", "lower": 1, "upper": 9, "active_if": "additive == 'salt'"},
    ]
    run = lifecycle.start(make_project(variables=variables, solver={"manual": True}), None)
    number = steering.add_design(run, {"additive": "none"}, None).number
    path = reverse("run-experiments", args=[run.pk])
    typed = {f"{number}.design.additive": '"salt"', f"{number}.output.f": "3", f"{number}.failed": ""}
    assert "no value for grams" in str(submit(client, path, typed))
    assert "go_to" in submit(client, path, typed | {f"{number}.design.grams": "2"})


def test_results_are_typed_uploaded_sent_by_a_program_and_corrected(page, server, tmp_path):
    with Client(server.url, server.admin_token) as api:
        team = next(api.items("teams"))["id"]
        run = api.submit(write_problem(tmp_path, **REACTION), team=team)
        assert [suggestion["id"] for suggestion in run.suggestions()] == [1, 2, 3, 4]

        page.goto(f"/runs/{run.id}/")
        page.get_by_role("link", name="Enter results").click()
        first, second = (page.get_by_role("group", name=f"Evaluation {number}") for number in (1, 2))
        first.get_by_label("temperature").fill("61,5")
        first.get_by_label("yield").fill("7l")
        second.get_by_role("checkbox").check()
        page.get_by_role("button", name="Save results").click()
        expect(first.get_by_text("Should be a number")).to_be_visible()
        first.get_by_label("yield").fill("710")
        page.get_by_role("button", name="Save results").click()
        expect(page.get_by_role("group", name="Evaluation 6")).to_be_visible()

        with page.expect_download() as download:
            page.get_by_role("link", name="Download for Excel").click()
        workbook = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))
        workbook.active["D2"] = 80
        workbook.save(tmp_path / "filled.xlsx")
        page.get_by_label("The filled-in sheet").set_input_files(tmp_path / "filled.xlsx")
        page.get_by_role("button", name="Upload results").click()
        expect(page.get_by_text("Saved the result of evaluation 3.")).to_be_visible()
        assert run.enter_result(4, {"yield": 60}, note="Cloudy")["entered"] == [4]

        page.goto(f"/runs/{run.id}/evaluations/1/")
        page.get_by_role("link", name="Correct").click()
        page.get_by_label("yield").fill("71")
        page.get_by_role("button", name="Save the result").click()
        expect(page.get_by_text("yield = 710")).to_be_attached()

        done = run.evaluations()[:4]
        assert [each["values"] and each["values"]["yield"] for each in done] == [71, None, 80, 60]
        assert done[0]["design"]["temperature"] == 61.5 and [each["id"] for each in run.front()] == [3]
        api.request("DELETE", f"projects/{run.status()['project_id']}")
