import re

from playwright.sync_api import expect

from tests.web.run_page.watching import figure, points, state, visit, wait_for_chart

SET_UP = """
from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects, steering
from optserver.runs.models import Evaluation
from optserver.teams import accounts
from tests.making import problem_dict
from tests.runs.test_ranking import HILL, measure_hill
problem = Problem.from_dict(problem_dict(**HILL, run={"noisy": True, "budget": 50}))
run = lifecycle.start(projects.create(accounts.first_team(), problem, {}, None), None, state="paused")
steering.add_earlier(run, measure_hill())
run.evaluations.update(origin=Evaluation.Origin.SEARCH)
print(run.get_absolute_url())
"""


def test_a_noisy_run_shows_its_estimate_its_outlier_and_its_stall_and_can_be_stopped(page, server):
    visit(page, run := server.python(SET_UP))
    expect(figure(page, "best")).to_have_text(re.compile(r"[45][.\d]* ±\s0\.0\d+"))
    expect(page.locator("#notice-outliers")).to_contain_text("Evaluation 35 is an outlier")
    assert wait_for_chart(page, "#convergence", f"chart.plot && {points('Outlier')}") == [35]
    assert wait_for_chart(page, "#convergence", points("Best")) in ([12], [13], [14], [15])
    page.locator("#design [data-steer=shortlist]").click()
    page.locator("#shortlist").scroll_into_view_if_needed()
    expect(page.locator("#shortlist td").first).to_have_text(re.compile(r"[45][.\d]* ± 0\.0\d+"))
    page.locator("#evaluations").scroll_into_view_if_needed()
    expect(page.locator("#evaluations thead")).to_contain_text("f, estimate")
    page.locator("#figures").scroll_into_view_if_needed()
    expect(page.locator("#notice-stall")).to_contain_text(re.compile(r"No longer improving since evaluation 1\d\."))
    server.python(f"""
        from optserver.runs import lifecycle
        from optserver.runs.models import Run
        lifecycle.adjust(Run.objects.get(pk={run.split("/")[2]!r}), {{"stall_tolerance": 0.9}})
    """)
    expect(page.locator("#notice-stall")).to_contain_text(re.compile(r"since evaluation \d\."))
    page.get_by_role("button", name="Stop the run").click()
    expect(state(page)).to_have_text("Finished")
