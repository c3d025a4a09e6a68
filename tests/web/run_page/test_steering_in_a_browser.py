import re

from playwright.sync_api import expect

from tests.making import write_problem
from tests.web.run_page.watching import figure, points, start_run, state, visit, wait_for_chart


def steer(page, entry):
    page.get_by_text("Steer", exact=True).click()
    page.get_by_role("button", name=entry).click()


def test_a_running_solver_is_watched_paused_and_cancelled(page, new_page, server, tmp_path):
    script = f"""
        print("iteration 1", flush=True)
        open("field.vtk", "w").write("pressure")
        while not os.path.exists({str(tmp_path / "go")!r}):
            time.sleep(0.05)
        r = {{"f": p["x1"]}}
    """
    run = start_run(server, write_problem(tmp_path / "case", script, solver={"keep": ["*.vtk"]}), batch=1)
    visit(page, run)
    expect(figure(page, "running")).to_have_text("1")
    expect(page.locator("#notices")).to_contain_text("leaves 1 of 2 slots idle")
    expect(page.locator("#convergence")).to_contain_text("Results appear here")
    page.get_by_role("button", name="Pause").click()
    expect(state(page)).to_have_text("Paused")

    evaluation = new_page()
    evaluation.goto(f"{run}evaluations/1/")
    expect(evaluation.locator("#attempts pre")).to_contain_text("iteration 1")
    (tmp_path / "go").touch()
    with evaluation.expect_download() as download:
        evaluation.get_by_role("link", name="field.vtk").click()
    assert download.value.path().read_text() == "pressure"
    expect(figure(page, "budget")).to_have_text("1 of 20")

    (tmp_path / "go").unlink()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#figures [data-part=time]")).to_contain_text(re.compile("about .* left"))
    page.on("dialog", lambda question: question.accept())
    steer(page, "Cancel the run")
    expect(state(page)).to_have_text("Cancelled")
    expect(figure(page, "running")).to_have_text("0")


def test_a_failed_run_is_retried_given_a_design_extended_and_stopped_by_a_rule(page, server, tmp_path):
    script = f"""
        if not os.path.exists({str(tmp_path / "licence")!r}):
            sys.exit("no licence")
        r = {{"f": p["x1"], "g": p["x2"]}}
    """
    problem = write_problem(tmp_path / "case", script, constraints=[{"name": "g", "max": 0}])
    run = start_run(server, problem, budget=3)
    visit(page, run)
    expect(page.locator("#notices .error")).to_contain_text(re.compile("No evaluation succeeded.*no licence"))
    (tmp_path / "licence").touch()
    page.get_by_role("link", name="See the log").click()
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Retry all").click()
    expect(state(page)).to_have_text("Finished")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#design")).to_contain_text("None feasible yet")
    expect(page.locator("#design header .badge")).to_have_text("infeasible")

    steer(page, "Add a design")
    page.locator("#design-dialog").get_by_label("x1").fill("9")
    page.locator("#design-dialog").get_by_label("x2").fill("0")
    page.get_by_role("button", name="Evaluate").click()
    expect(page.locator("#design-dialog [role=alert]")).to_contain_text("outside its bounds")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Steer", exact=True)).to_be_focused()
    steer(page, "Budget and stopping rules")
    page.get_by_label("Stop at a value").fill("1")
    page.keyboard.press("Enter")
    steer(page, "Add a design")
    expect(page.locator("#design-dialog").get_by_label("x1")).to_have_value("9")
    page.locator("#design-dialog").get_by_label("x1").fill("0.99")
    page.get_by_role("button", name="Evaluate").click()
    expect(figure(page, "best")).to_have_text("0.99")
    wait_for_chart(page, "#convergence", f"String({points('Best')}) === '4'")

    page.get_by_role("button", name="Extend…").click()
    page.keyboard.press("Enter")
    expect(page.locator("#head")).to_contain_text("f reached 1")
    expect(figure(page, "budget")).to_have_text("4 of 8")

    page.locator("#design").get_by_role("link", name="Evaluation 4").click()
    page.get_by_role("button", name="Exclude").click()
    expect(page.get_by_role("button", name="Put back")).to_be_visible()
    page.goto(run)
    expect(page.locator("#figures")).to_contain_text("none feasible yet")
