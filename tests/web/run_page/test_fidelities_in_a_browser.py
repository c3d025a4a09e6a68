from playwright.sync_api import expect

from tests.web.run_page.watching import figure, points, visit, wait_for_chart

SET_UP = """
import math
from optserver.core.problem import Problem
from optserver.runs import lifecycle, projects, steering
from optserver.runs.models import Evaluation
from optserver.teams import accounts
from tests.making import problem_dict
levels = [{"name": "guess", "cost": 0.05}, {"name": "coarse", "cost": 0.1}, {"name": "fine"}]
problem = Problem.from_dict(problem_dict(solver={"command": "solve"}, fidelities=levels, run={"budget": 30}))
run = lifecycle.start(projects.create(accounts.first_team(), problem, {}, None), None, state="paused")
designs = [{"x1": k / 10, "x2": (7 * k % 10) / 10} for k in range(10)]
truths = [2 + math.sin(9 * design["x1"]) * math.cos(7 * design["x2"]) for design in designs]
for level, values in enumerate([truths, [0.7 * f for f in truths], [37 * k % 11 / 4 for k in range(10)]]):
    steering.add_earlier(run, [steering.EarlierResult(d, {"f": f}, fidelity=level) for d, f in zip(designs, values)])
    run.evaluations.filter(fidelity=level).update(origin=Evaluation.Origin.SEARCH, cost=[1, 0.1, 0.05][level])
print(run.get_absolute_url(), 1 + truths.index(min(truths)))
"""


def test_the_page_shows_cost_and_agreement_and_warns_of_a_useless_level(page, server):
    path, best = server.python(SET_UP).split()
    visit(page, path)
    expect(figure(page, "budget")).to_have_text("11.5 of 30")
    expect(page.locator("#notice-fidelities")).to_contain_text("guess is not worth its cost")
    assert wait_for_chart(page, "#convergence", f"chart.plot && {points('Best')}") == [int(best)]
    assert wait_for_chart(page, "#convergence", points("Cheaper level")) == list(range(11, 31))
    assert wait_for_chart(page, "#agreement", f"{points('coarse')}.length") == 10
    expect(page.locator("#fidelities")).to_contain_text("f is typically 30% too low, and ranks designs well")
    page.goto(f"{path}evaluations/11/")
    expect(page.get_by_text("Only results at fine count")).to_contain_text("evaluation 1 at fine")
