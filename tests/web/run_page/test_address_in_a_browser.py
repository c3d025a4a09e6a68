"""The address always says what the page shows, and the page takes back what is no longer true."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.run_page.watching import visit, wait_for_chart
from tests.web.test_maps_in_a_browser import view


@pytest.fixture(scope="module")
def run(server):
    """Three generations of 50, and one that the budget cut to 5."""
    return server.python("""
        from benchmarks.dashboard.ours import filled_run
        from optserver.teams import accounts
        print(filled_run(accounts.first_team(), 155).get_absolute_url())
    """)


def test_back_and_a_reload_bring_back_the_whole_view(page, run):
    def read_view():
        chart = wait_for_chart(page, "#front", "chart.plot && (chart.draw(), [chart.plot.y.title, chart.plot.y.log])")
        shown = view(page, "view.feed.loaded && view.frame && [view.frame.generation, view.feed.query.energy]")
        sorted_by = page.locator("#evaluations [aria-sort]").inner_text()
        return *chart, *shown, sorted_by, *(page.get_by_label(name).input_value() for name in ("Colour", "Which"))

    visit(page, run)
    first = read_view()
    assert first == ("f2, lower is better", False, 3, "C", "Evaluation", "objective f1", "")
    page.get_by_role("link", name="Designs", exact=True).click()
    page.locator("#front").get_by_label("y", exact=True).select_option(index=3)
    page.locator("#front").get_by_role("button", name="Log").click()
    page.get_by_role("button", name="f1", exact=True).click()
    page.get_by_role("slider", name="Generation").fill("1")
    page.get_by_label("Colour").select_option("status")
    page.get_by_label("Which designs").select_option("feasible")
    page.get_by_label("Energy").select_option("B")
    page.wait_for_url(re.compile("energy=B"))
    chosen = read_view()
    assert chosen[1:] == (True, 2, "B", "f1", "status", "feasible") and chosen[0] != first[0]

    page.go_back()
    assert page.url.endswith(run) and read_view() == first
    page.go_forward()
    assert read_view() == chosen
    page.reload()
    assert read_view() == chosen

    table = page.locator("#evaluations")
    table.scroll_into_view_if_needed()
    table.get_by_role("checkbox").first.check()
    place = table.bounding_box()["y"]
    table.get_by_role("checkbox").nth(1).check()
    expect(page.locator("#side-by-side")).to_be_visible()
    assert table.bounding_box()["y"] == place


def test_nothing_is_offered_or_said_for_longer_than_it_holds(page, run):
    visit(page, run)
    view(page, "view.frame")
    page.route("**/frames/*", lambda route: route.abort())
    page.get_by_label("Energy").select_option("A")
    expect(page.locator("[data-plot]")).to_contain_text("The server cannot be reached.")
    expect(page.get_by_role("button", name="Settle")).to_be_disabled()
    page.unroute("**/frames/*")

    page.route("**/steer/*", lambda route: route.abort())
    page.get_by_role("button", name=re.compile("^Shortlist evaluation")).first.click()
    expect(page.locator("#notices")).to_contain_text("The server cannot be reached.")
    expect(page.get_by_text("The server cannot be reached.")).to_have_count(0)
    expect(page.get_by_role("button", name="Settle")).to_be_enabled()


def test_a_collapse_is_dated_past_passing_rises_and_ends_with_a_recovery(page):
    page.goto("/maps/")
    script = """async (runs) => {
        const { findCollapse } = await import(document.querySelector("script").src.replace("theme", "map/collapse"));
        const framesOf = (run) => [...run].map((mark, k) => ({ generation: k + 1, ids: "ab", diversity: mark / 10 }));
        return runs.map((run) => findCollapse(framesOf(run), 0.9)?.generation ?? null);
    }"""
    runs = {"953000000000200000": 4, "9530000000002": 4, "9530000000000456": None, "90555000": 6, "999": None}
    assert page.evaluate(script, list(runs)) == list(runs.values())
