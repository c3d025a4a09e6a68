from playwright.sync_api import expect

from tests.formats.test_earlier_results import workbook
from tests.making import problem_dict

ROWS = [["Tunnel runs"], [], ["X1", "X2", "<b>cost</b>"], [0.5, 0.25, -7], [0.1, 0.9, "diverged"], [0.2, 0.2, None]]


def test_a_spreadsheet_is_previewed_and_starts_a_run_that_moves_on_in_an_archive(server, page, tmp_path):
    project, team = server.python(f"""
        from optserver.core.problem import Problem
        from optserver.runs import projects
        from optserver.teams.accounts import first_team
        project = projects.create(first_team(), Problem.from_dict({problem_dict()!r}), {{}}, None)
        print(project.pk, project.team_id)
    """).split()
    (tmp_path / "old.xlsx").write_bytes(workbook(runs=ROWS))
    page.goto(f"/projects/{project}/import/")
    page.get_by_label("Table").set_input_files(tmp_path / "old.xlsx")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("old.xlsx: has no column for f. Unused columns: <b>cost</b>")

    page.get_by_label("f", exact=True).fill("cots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("column 'cots' is not there")
    expect(page.get_by_label("x2", exact=True)).to_have_value("X2")

    page.get_by_label("Status column").select_option("X1")
    page.get_by_label("Its value for success").fill("0.5")
    page.get_by_label("f", exact=True).fill("<b>cost</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text("3 results, 2 of them failed")
    expect(page.locator("#results")).to_contain_text("imported with '0.1' under X1")
    page.get_by_label("Budget").fill("2")
    page.get_by_role("button", name="Start a run").click()
    expect(page.get_by_text("Earlier results added: 3.")).to_be_visible()
    assert ",ok,,true,true,,0.5,0.25,-7.0\n" in page.request.get(f"{page.url.split('?')[0]}export.csv").text()

    (tmp_path / "project.zip").write_bytes(page.request.get(f"/projects/{project}/archive.zip").body())
    page.goto(f"/teams/{team}/import/")
    for name, message in (("old.xlsx", "old.xlsx: is not a project archive"), ("project.zip", "(2) is imported")):
        page.get_by_label("Archive").set_input_files(tmp_path / name)
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text(message)).to_be_visible()
    assert project not in page.url
