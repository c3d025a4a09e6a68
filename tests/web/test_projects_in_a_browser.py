import re

from playwright.sync_api import expect

from tests.making import write_problem

expect.set_options(timeout=60_000)


def new_project(page, way):
    page.goto("/")
    page.get_by_text("New project", exact=True).first.click()
    page.get_by_role("link", name=way).first.click()


def fill_row(page, section, row, **texts):
    for key, text in texts.items():
        page.locator(f'[name="{section}.{key}"]').nth(row).fill(text)


def start(page, budget):
    """Returns to the project's page."""
    project = page.url
    page.get_by_label("Algorithm").select_option("ga")
    page.get_by_label("Budget in").fill(str(budget))
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/runs/*/")
    page.goto(project)


def test_a_newcomer_describes_a_problem_writes_its_script_and_sees_the_best(page):
    new_project(page, "Fill in a form")
    page.locator("#problem\\.name").fill("Bracket <b>")
    fill_row(page, "variables", 0, name="width", lower="2", upper="1")
    page.locator('[name="variables.type"]').nth(1).select_option("choice")
    fill_row(page, "variables", 1, name="metal", choices="steel, brass")
    fill_row(page, "objectives", 0, name="mass", unit="kg")
    page.get_by_role("button", name="Add a constraint").click()
    page.keyboard.type("stress")
    for key in ("Tab", "Tab", "9"):
        page.keyboard.press(key)
    page.get_by_label("Files", exact=True).set_input_files(
        {"name": "m.txt", "mimeType": "text/plain", "buffer": b"4.25"}
    )
    page.get_by_role("button", name="Create project").click()

    upper = page.locator('[name="variables.upper"]').first
    expect(upper).to_be_focused()
    expect(upper).to_have_accessible_description("Upper (1) is below lower (2)")
    upper.fill("3")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("heading", name="Bracket <b>")).to_be_visible()
    expect(page.get_by_text("stress ≤ 9")).to_be_visible()

    page.get_by_role("link", name="Write it here").click()
    script = page.get_by_label("Text of the file")
    script.fill(script.input_value().replace("None,", "float(open('m.txt').read()),"))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved solve.py")).to_be_visible()
    start(page, budget=3)
    expect(page.get_by_role("row", name="Run 1")).to_contain_text(re.compile(r"Finished\s+3 of 3\s+mass 4.25 kg"))


def test_500_pasted_variables_are_saved_with_their_classes(page):
    new_project(page, "Fill in a form")
    page.locator("#problem\\.name").fill("Many")
    page.get_by_label("Kind").select_option("builtin")
    page.get_by_label("Built-in").select_option("rastrigin")
    fill_row(page, "objectives", 0, name="f")
    page.get_by_text("Paste from a spreadsheet").click()
    cells, add = page.locator("#table"), page.get_by_text("Add to the form")
    cells.fill("Name\tMin\tMax\nx0\t0\t1\nx1\t2\tone")
    add.click()
    expect(page.locator("#problem [aria-invalid]")).to_have_value("one")
    expect(page.locator("#problem")).to_contain_text("'one' is not a number")
    page.get_by_text("Paste from a spreadsheet").click()
    cells.evaluate(
        "(field, text) => field.value = text",
        "Name\tMin\tMax\tClass\n" + "".join(f"x{k}\t0,5\t{k + 1}\tnose\n" for k in range(500)),
    )
    add.click()
    expect(page.locator("#pasted")).to_have_text("Pasted 500 variables.")
    fill_row(page, "importance", 0, factor="10")
    page.locator(".actions button").click()
    expect(page.locator("tr", has_text="x499")).to_contain_text(re.compile(r"0\.5\s*500\s+nose"))


def test_a_folder_becomes_a_project_whose_runs_are_compared_continued_and_binned(page, tmp_path):
    write_problem(tmp_path / "wing", name="From a folder", solver={"command": "bin/solve"})
    (tmp_path / "wing/bin").mkdir()
    (tmp_path / "wing/bin/solve").write_text("#!/bin/sh\necho '{\"f\": 1.5}' > results.json\n")
    (tmp_path / "wing/out").mkdir()
    (tmp_path / "wing/out/.gitkeep").write_text("hidden")
    new_project(page, "From a problem file")
    page.get_by_label("in a folder").set_input_files(tmp_path / "wing")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("link", name="out/.empty-folder")).to_be_visible()
    expect(page.get_by_role("link", name="bin/solve")).to_be_visible()
    project = page.url
    start(page, budget=2)
    expect(page.get_by_role("row", name="Run 1")).to_contain_text(re.compile(r"Finished\s+2 of 2\s+f 1.5"))

    page.goto(page.get_by_role("link", name="Run 1").get_attribute("href") + "continue/")
    fill_row(page, "variables", 0, upper="2")
    page.get_by_role("button", name="Start").click()
    page.wait_for_url("**/runs/*/")
    page.goto(project)
    page.get_by_label("Compare Run 1").check()
    page.get_by_label("Compare Run 2").check()
    page.get_by_role("button", name="Compare").click()
    expect(page).to_have_url(re.compile(r"runs=[\w-]{36}%2C[\w-]{36}"))

    page.goto(project)
    page.on("dialog", lambda question: question.accept())
    page.get_by_text("More", exact=True).click()
    page.get_by_role("button", name="Move to the bin").click()
    expect(page.get_by_text("From a folder is in the bin")).to_be_visible()
    assert page.goto(project).status == 404
    page.get_by_role("link", name="Team", exact=True).click()
    if page.get_by_role("heading", name="Teams").count():
        page.get_by_role("link", name="My team").click()
    page.get_by_role("link", name="Bin").click()
    page.get_by_role("row", name="From a folder").get_by_role("button", name="Restore").click()
    expect(page.get_by_text("From a folder is restored")).to_be_visible()
    assert page.goto(project).status == 200


def test_a_form_keeps_what_was_typed_through_a_lost_login_and_fits_a_phone(new_page):
    page = new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    new_project(page, "Fill in a form")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    fill_row(page, "variables", 0, name="span")
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("alert")).to_contain_text("Log in in another tab")
    expect(page.locator('[name="variables.name"]').first).to_have_value("span")


def test_saving_outputs_keeps_the_fit_of_a_list_and_asks_for_a_missing_target(page, server):
    project = server.python(r"""
        from optserver.core.problem import Problem
        from optserver.runs import projects, steering
        from optserver.storage import files
        from optserver.teams import accounts
        problem = Problem.from_dict({
            "variables": [{"name": "k", "lower": 0, "upper": 1}],
            "objectives": [{"name": "gap", "curve": "q", "target": "m.csv"}],
            "outputs": [{"name": "q", "column": 1, "take": "all"}],
            "solver": {"command": "seq 3"},
        })
        project = projects.create(accounts.first_team(), problem, {"m.csv": files.store([b"1\n2\n4\n"])}, None)
        steering.try_design(project, {"k": 0.5}, None)
        projects.change_files(project, {"m.csv": None}, None)
        print(project.get_absolute_url())
    """)
    page.goto(f"{project}outputs/")
    expect(page.get_by_text("A list of 3")).to_be_visible()
    assert page.get_by_label("Fit it to the curve in").input_value() == "m.csv"
    page.get_by_role("button", name="Save the outputs").click()
    expect(page.locator("[data-faults]")).to_contain_text("m.csv: is not among the project's files")


def test_a_refused_destination_stays_in_its_form(page, server):
    team = server.python("from optserver.teams import accounts; print(accounts.first_team().get_absolute_url())")
    page.goto(f"{team}destinations/")
    page.get_by_placeholder("Aero chat").fill("a://b")
    page.get_by_label("URL").fill("typed")
    page.keyboard.press("Enter")
    expect(page.get_by_text("must not be the URL")).to_be_visible()
    expect(page.get_by_label("URL")).to_have_value("typed")


def test_a_deck_keeps_its_marks_when_files_are_chosen_again_and_its_columns_on_a_later_visit(page):
    def choose(**texts):
        chosen = [{"name": f"{name}.bdf", "mimeType": "text/plain", "buffer": text} for name, text in texts.items()]
        page.get_by_label("Files", exact=True).set_input_files(chosen)

    deck = b"BEGIN BULK\nPSHELL  40      2.5     7\n"
    new_project(page, "From an input deck")
    choose(deck=deck)
    page.get_by_role("button", name="2.5", exact=True).click()
    page.get_by_label("Upper").fill("9")
    choose(mesh=b"GRID")
    expect(page.locator(".pick")).to_have_count(0)
    choose(deck=deck.replace(b"BULK", b"BULK $ longer"), mesh=b"GRID")
    expect(page.get_by_label("Upper")).to_have_value("9")
    page.get_by_label("Command").fill("cat deck.bdf")
    page.get_by_role("button", name="Solve it once").click()
    page.wait_for_url("**/outputs/")
    page.goto(page.url.replace("/outputs/", "/deck/"))
    expect(page.locator(".text-line").nth(1)).to_have_text("PSHELL  40      {PSHELL:8.6f}7")
    expect(page.get_by_label("Width of a value")).to_have_value("8")
    page.get_by_role("button", name="7", exact=True).click()
    page.get_by_label("Name", exact=True).fill("PSHELL")
    page.get_by_role("button", name="Solve it once").click()
    expect(page.get_by_label("Value of PSHELL for which the deck has 7 here")).to_have_attribute("aria-invalid", "true")
    page.keyboard.type("3.5")
    page.get_by_role("button", name="Solve it once").click()
    page.wait_for_url("**/outputs/")
    page.goto(page.url.replace("/outputs/", "/deck/"))
    expect(page.locator(".text-line").nth(1)).to_have_text("PSHELL  40      {PSHELL:8.6f}{2*PSHELL:8.5f}")
