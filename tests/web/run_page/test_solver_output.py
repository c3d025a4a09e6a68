"""Progress and pictures, from a real solver to the pages."""

import base64

from playwright.sync_api import expect

from tests.making import write_problem
from tests.web.run_page.watching import start_run, state, visit, wait_for_chart

PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">
<script>document.documentElement.setAttribute("data-ran", "yes")</script></svg>"""
SCRIPT = f"""
    open("flow field.svg", "w").write({PICTURE!r})
    with open("history.csv", "w", buffering=1) as file:
        file.write("Iter,residual,f\\n1,0.1,9\\n2,0.01,8\\n")
        while os.environ["OPTSERVER_EVALUATION"] == "2" and not os.path.exists(p["signal"]):
            time.sleep(0.05)
        file.write(f"3,0.001,{{p['x1']}}\\n")
    r = {{"f": p["x1"]}}
"""


def test_progress_is_charted_live_and_pictures_are_shown_but_run_nothing(page, server, tmp_path):
    solver = {"progress": "history.csv", "values": {"signal": str(tmp_path / "go")}}
    problem = write_problem(tmp_path / "project", SCRIPT, solver=solver, run={"algorithm": "lhs", "budget": 2})
    run = start_run(server, problem)
    visit(page, f"{run}?select=1,2")
    under_way = "chart.plot?.series.find((one) => one.ids?.[0] === 2)?.y"
    assert wait_for_chart(page, "#progress", under_way) == [9, 8]
    page.locator("#progress select").select_option("residual")
    (tmp_path / "go").touch()
    assert wait_for_chart(page, "#progress", f"{under_way}[2] === 0.001 && {under_way}") == [0.1, 0.01, 0.001]
    expect(state(page)).to_have_text("Finished")

    for card, count in (("#design", 1), ("#side-by-side", 2)):
        page.locator(card).scroll_into_view_if_needed()
        expect(page.locator(f"{card} .pictures img")).to_have_count(count)
    page.locator("#side-by-side img").last.scroll_into_view_if_needed()
    expect(page.locator("#side-by-side img").last).to_have_js_property("naturalWidth", 40)
    assert base64.b64encode(PICTURE.encode()).decode() in page.request.get(f"{run}report").text()

    page.goto(f"{run}evaluations/2/")
    assert wait_for_chart(page, "#progress", under_way)[:2] == [9, 8]
    alone = page.context.new_page()  # where the refusal of its script is no fault
    answer = alone.goto(page.locator(".pictures a").get_attribute("href"))
    assert (answer.headers["content-type"], answer.headers["x-content-type-options"]) == ("image/svg+xml", "nosniff")
    assert alone.locator("svg").get_attribute("data-ran") is None
