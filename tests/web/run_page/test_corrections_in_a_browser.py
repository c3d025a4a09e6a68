"""A page that stays open shows what a fresh one would, also when results change that it already has."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.run_page.watching import figure, visit, wait_for_chart

SET_UP = """
from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects
from optserver.teams import accounts
problem = Problem.from_dict({
    "variables": [{"name": "x", "lower": 0, "upper": 1, "baseline": 0.5}],
    "objectives": [{"name": "f"}],
    "solver": {"manual": True},
    "run": {"noisy": False},
})
project = projects.create(accounts.first_team(), problem, {}, None)
print(lifecycle.start(project, None, state="paused").get_absolute_url())
"""


class Laboratory:
    def __init__(self, server):
        self.path, self._server = server.python(SET_UP), server

    def do(self, code):
        self._server.python(f"""
            from optserver.core.experiment import Experiment
            from optserver.runs import experiments
            from optserver.runs.models import Run
            run = Run.objects.get(pk={self.path.split("/")[2]!r})
            {code}
        """)

    def enter(self, x, number=None, **outputs):
        experiment = f"Experiment(number={number}, design={{'x': {x}}}, outputs={outputs})"
        self.do(f"experiments.enter_results(run, [{experiment}], None, correct={bool(number)})")


def wait_for_map(page, condition):
    found = "document.querySelector('[data-map]').mapView"
    page.wait_for_function(f"() => {{ const view = {found}; return view?.plot.look && ({condition}); }}")


@pytest.fixture
def laboratory(page, server):
    laboratory = Laboratory(server)
    laboratory.enter(0.5, f=10)
    laboratory.enter(0.2, f=5, trace=[1, 2, 3])
    visit(page, laboratory.path)
    expect(page.locator("body")).to_have_attribute("data-connection", "live")
    return laboratory


def test_the_baseline_is_the_first_evaluation_that_has_its_design(page, laboratory):
    laboratory.enter(0.7, f=30)
    laboratory.enter(0.5, number=3, f=20)
    expect(figure(page, "budget")).to_contain_text("3 of")
    laboratory.enter(0.1, f=4)
    expect(page.locator("#figures [data-part=best]")).to_contain_text("−60% from the baseline")
    laboratory.enter(0.6, number=1, f=10)
    expect(page.locator("#figures [data-part=best]")).to_contain_text("−80% from the baseline")


def test_an_excluded_baseline_is_compared_with_nothing(page, laboratory):
    laboratory.enter(0.1, f=4)
    page.goto(f"{laboratory.path}?select=2,3")
    page.locator("#side-by-side").scroll_into_view_if_needed()
    expect(page.locator("#side-by-side")).to_contain_text("−80%")
    laboratory.do("from optserver.runs import steering; steering.set_excluded(run, 1, True, None)")
    expect(page.locator("#side-by-side")).not_to_contain_text(re.compile("%|baseline", re.IGNORECASE))


def test_the_enlarged_map_keeps_the_filters(page, laboratory):
    laboratory.enter(0.1, f=4, cost=7)
    laboratory.enter(0.9, f=6, cost=9)
    laboratory.do("from optserver.runs import notes; notes.set_shortlisted(run, 2, True, None)")
    for query, hidden in [("range=cost::8", "1,2,4"), ("only=shortlist", "1,3,4")]:
        page.goto(f"{laboratory.path}map/?all=yes&{query}")
        wait_for_map(page, f"String(view.frame.ids.filter((_, k) => view.plot.look.hidden[k])) === '{hidden}'")


def test_the_map_follows_a_corrected_design(page, laboratory):
    laboratory.do("from optserver.runs import lifecycle; lifecycle.resume(run)")
    page.goto(f"{laboratory.path}map/")
    wait_for_map(page, "view.frame.ids.includes('3')")
    laboratory.do("from optserver.runs import lifecycle; lifecycle.pause(run)")
    page.wait_for_timeout(1500)  # until the map has no more reason to ask
    before = page.evaluate("document.querySelector('[data-map]').mapView.frame.digest")
    laboratory.enter(0.123, number=3, f=1)
    wait_for_map(page, f"view.frame.digest !== '{before}'")


def test_a_corrected_curve_is_drawn_again(page, laboratory):
    wait_for_chart(page, "#design", "String(chart.plot?.series.at(-1).y) === '1,2,3'")
    laboratory.enter(0.2, number=2, f=5, trace=[1, 7, 3])
    wait_for_chart(page, "#design", "String(chart.plot?.series.at(-1).y) === '1,7,3'")


def test_results_that_a_restored_server_lacks_leave_the_page(page, server):
    laboratory, sockets = Laboratory(server), []
    laboratory.enter(0.5, f=10)
    laboratory.enter(0.2, f=5)
    page.route_web_socket("**/live?*", lambda socket: (sockets.append(socket), socket.connect_to_server()))
    visit(page, laboratory.path)
    expect(page.locator("body")).to_have_attribute("data-connection", "live")
    laboratory.do("run.evaluations.filter(number=2).delete(); run.events.all().delete()")
    sockets[0].close()
    expect(figure(page, "budget")).to_contain_text("1 of")
