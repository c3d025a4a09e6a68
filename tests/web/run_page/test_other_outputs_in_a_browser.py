from playwright.sync_api import expect

from tests.web.run_page.watching import start_run, state, visit, wait_for_chart

PROBLEM = """
variables = [{ name = "span", lower = 0, upper = 1 }, { name = "chord", lower = 0, upper = 1 }]
objectives = [{ name = "drag" }]
solver = { python = "solve:solve" }
"""
SOLVER = """
import os, time
def solve(design):
    while not os.path.exists({signal!r}):
        time.sleep(0.05)
    return {{"drag": design["span"] + design["chord"], "mass": 100 * design["span"]}}
"""


def test_an_output_that_arrives_while_the_page_is_open_is_a_column_everywhere(page, server, tmp_path):
    (tmp_path / "wing.toml").write_text(PROBLEM)
    (tmp_path / "solve.py").write_text(SOLVER.format(signal=str(tmp_path / "go")))
    run = start_run(server, tmp_path / "wing.toml", budget=8, algorithm="ga", population=8, seed=1)
    visit(page, run)
    expect(page.locator("#evaluations thead")).to_contain_text("chord")
    (tmp_path / "go").touch()
    expect(state(page)).to_have_text("Finished")
    expect(page.locator("#evaluations thead")).to_contain_text("mass")
    page.locator("#front").get_by_label("x", exact=True).select_option("mass")
    assert wait_for_chart(page, "#front", "chart.plot && (chart.draw(), chart.plot.x.title)") == "mass"
    assert wait_for_chart(page, "#parallel", "chart.columns.at(-1).name") == "mass"
    expect(page.locator("#range-dialog [name=column] option").last).to_have_text("mass")

    page.goto(f"{run}?range=mass::50")
    expect(page.locator("#filters")).to_contain_text("mass ≤ 50")
    expect(page.locator("#filters")).to_contain_text("4 of 8")
    wait_for_chart(page, "#map", "chart.look")
    page.get_by_label("Colour").select_option(label="mass")
