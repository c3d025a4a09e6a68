"""What users rely on in the default algorithm. Optima are known in closed form."""

import json
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group

import optserver_examples
from optserver import Optimizer, Problem, minimize
from optserver.core import gate
from optserver.core.search.auto import generation
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.observations import MOST_ROWS
from optserver.core.search.engine import Search
from optserver.core.settings import RunSettings
from tests.core.small_problems import problem_of, reals, sphere, two_spheres


def vector(design):
    return np.array(list(design.values()), dtype=float)


def reaches(value, solve, problem, budget):
    """Whether the median run of three seeds finds a feasible design that is as good as this."""

    def run(seed):
        return bool(minimize(solve, problem, budget=budget, seed=seed, stop_at_value=value, noisy=False).stop_reason)

    first, second = run(0), run(1)
    return first if first == second else run(2)


def search_of(problem, budget=400):
    return Search(problem, RunSettings.from_dict({"budget": budget, "seed": 1}))


def answer(search, rows, solve):
    for row in rows:
        outputs = solve(search.problem.design(search.history.points[row]))
        search.history.record(row, gate.judge(search.problem, outputs))


def advance(search, solve, rounds, count=8):
    for _ in range(rounds):
        step = search.step(count)
        answer(search, step.rows, solve)
    return step


def test_a_narrow_valley_that_lies_across_the_axes_is_followed_to_its_bottom():
    turn = special_ortho_group.rvs(4, random_state=0)

    def valley(design):
        return {"f": float((turn @ (vector(design) - 0.3)) ** 2 @ [1, 1e2, 1e3, 1e5])}

    assert reaches(1e-4, valley, problem_of(reals(4)), 96)


def test_rescaling_an_objective_or_a_variable_changes_nothing():
    plain = minimize(sphere, problem_of(reals(3)), budget=24, seed=1)

    def rescaled(design):
        return {"f": -(2.0**500) * sphere({name: value / 1024 for name, value in design.items()})["f"]}

    scaled = minimize(
        rescaled, problem_of(reals(3, upper=1024), [{"name": "f", "goal": "maximize"}]), budget=24, seed=1
    )
    assert vector(scaled.front()[0].design) / 1024 == pytest.approx(vector(plain.front()[0].design), abs=1e-3)
    assert plain.front()[0].outputs["f"] < 1e-3


def test_a_tiny_feasible_region_is_found_and_its_best_point_reached():
    def solve(design):
        return {"f": sum(design.values()), "distance": float(np.linalg.norm(vector(design) - 0.7))}

    problem = problem_of(reals(4), constraints=[{"name": "distance", "max": 0.05}])
    assert reaches(4 * 0.7 - 2 * 0.05 + 2e-3, solve, problem, 80)


def test_the_tip_of_a_thin_wedge_between_two_constraints_is_reached():
    def solve(design):
        x, y = design.values()
        return {"f": x, "above": y - 0.5 - 0.01 * (x - 0.2), "below": 0.5 - y - 0.01 * (x - 0.2)}

    problem = problem_of(reals(2), constraints=[{"name": "above", "max": 0}, {"name": "below", "max": 0}])
    assert reaches(0.2 + 1e-3, solve, problem, 40)


def test_many_constraints_are_all_kept():
    angles = np.linspace(0, math.pi / 2, 41)

    def solve(design):
        x, y = design.values()
        return {"f": -x - y} | {f"g{k}": x * math.cos(a) + y * math.sin(a) for k, a in enumerate(angles)}

    problem = problem_of(reals(2), constraints=[{"name": f"g{k}", "max": 0.5} for k in range(41)])
    assert reaches(-math.sqrt(0.5) + 2e-3, solve, problem, 32)


def test_it_closes_in_on_a_region_where_the_solver_fails_without_living_there():
    optimizer = minimize(
        lambda design: None if design["x0"] > 0.7 else {"f": -design["x0"]}, problem_of(reals(1)), budget=48, seed=1
    )
    assert optimizer.front()[0].design["x0"] == pytest.approx(0.7, abs=0.005)
    assert sum(bool(result.reason) for result in optimizer.results()[-24:]) <= 8


@pytest.mark.parametrize("seed", [0, 3])
def test_a_front_along_a_failing_region_does_not_draw_a_steady_run_into_it(seed, tmp_path, monkeypatch):
    folder = Path(optserver_examples.__file__).parent / "beam"
    optimizer = Optimizer(Problem.load(folder / "problem.toml"), budget=100, seed=seed)
    under_way = optimizer.ask(4)
    monkeypatch.chdir(tmp_path)
    Path("params.json").write_text(json.dumps(under_way[0]))
    script = runpy.run_path(str(folder / "solve.py"))
    while under_way:
        for design in under_way[:3]:
            optimizer.tell(design, script["solve"](**design))
        under_way = under_way[3:] + optimizer.ask(3)
    assert sum(bool(result.reason) for result in optimizer.results()) <= 100 / 4


def test_failures_at_random_do_not_derail_it():
    rng = np.random.default_rng(0)
    assert reaches(1e-3, lambda d: None if rng.random() < 0.4 else sphere(d), problem_of(reals(3)), 80)


def test_a_rare_success_is_built_on():
    optimizer = Optimizer(problem_of(reals(6)), budget=120, seed=1)
    first = {f"x{i}": 0.35 for i in range(6)}
    optimizer.tell(first, sphere(first))
    while designs := optimizer.ask():
        for design in designs:  # it runs in under a thousandth of the space
            optimizer.tell(design, sphere(design) if sphere(design)["f"] < 0.05 else None)
    assert optimizer.front()[0].outputs["f"] < 1e-4


@pytest.mark.parametrize("output", ["f", "g"])
def test_a_huge_number_in_place_of_a_failure_does_not_blind_it(output):
    rng = np.random.default_rng(0)

    def solve(design):
        return sphere(design) | {"g": 0.4 - design["x0"]} | ({output: 1e10} if rng.random() < 0.2 else {})

    problem = problem_of(reals(4), constraints=[{"name": "g", "max": 0}])
    assert reaches(0.01 + 5e-4, solve, problem, 64)


def test_integer_choice_stepped_and_log_variables_reach_their_optimum():
    variables = [
        {"name": "ribs", "type": "integer", "lower": 1, "upper": 30},
        {"name": "alloy", "type": "choice", "choices": ["a", "b", "c", "d"]},
        {"name": "gauge", "lower": 0, "upper": 2, "step": 0.1},
        {"name": "rate", "lower": 1e-6, "upper": 1, "log": True},
    ]

    def solve(design):
        ribs, alloy, gauge, rate = design.values()
        return {"f": (ribs - 11) ** 2 / 50 + (alloy != "c") + (gauge - 1.3) ** 2 + (math.log10(rate) + 4) ** 2 / 4}

    assert reaches(4e-4, solve, problem_of(variables), 80)  # one step of any discrete variable costs 0.01 or more


@pytest.mark.parametrize("seed", range(3))
def test_every_value_of_a_choice_is_soon_tried(seed):
    alloy = {"name": "alloy", "type": "choice", "choices": list("abcdefg")}
    problem = problem_of([*reals(2), alloy])
    found = minimize(lambda d: {"f": d["x0"] + d["x1"]}, problem, budget=16, batch=4, seed=seed, noisy=False)
    assert {result.design["alloy"] for result in found.results()} == set("abcdefg")


def test_plateaus_do_not_stop_it():
    def stairs(design):
        return {"f": float((np.rint(10 * (vector(design) - 0.3)) ** 2).sum())}

    assert reaches(0, stairs, problem_of(reals(4)), 64)


def test_ripples_in_each_variable_are_crossed():
    def rippled(design):
        x = vector(design) - [0.2, 0.7, 0.4, 0.6, 0.35]
        return {"f": float((4 * x**2 + 0.2 * (1 - np.cos(40 * x))).sum())}

    assert reaches(0.09, rippled, problem_of(reals(5)), 112)  # the second-best minimum is 0.096


def test_a_curve_is_matched_in_a_few_rounds():
    stations = np.linspace(0, 1, 50)

    def curve(x):
        return np.exp(np.polyval(x, stations)) + x @ np.sin(np.outer(np.arange(2, 8), 3 * stations))

    problem = problem_of(reals(6), [{"name": "error", "curve": "c", "target": curve(np.full(6, 0.3)).tolist()}])
    assert reaches(1e-6, lambda design: {"c": curve(vector(design)).tolist()}, problem, 56)


def test_a_front_is_reached_and_covered_from_end_to_end():
    front = minimize(two_spheres, problem_of(reals(3), ["f", "g"]), budget=56, seed=1).front()
    f, g = np.sqrt([[result.outputs["f"], result.outputs["g"]] for result in front]).T / math.sqrt(3)
    assert np.median(f + g) < 1.01  # exactly 1 on the true front
    assert np.diff(np.r_[0, f, 1]).max() < 0.2


def test_a_front_of_four_objectives_is_not_given_up_for_extremes():
    def solve(design):  # DTLZ2: the front is the unit sphere, and each of its edges can be reached from far off
        angles, radius = vector(design)[:3] * math.pi / 2, 1 + 4 * ((vector(design)[3:] - 0.5) ** 2).sum()
        return dict(zip("abcd", radius * np.r_[1, np.cos(angles).cumprod()] * np.r_[np.sin(angles), 1], strict=True))

    results = minimize(solve, problem_of(reals(6), "abcd"), budget=112, seed=1).results()
    assert np.median([np.linalg.norm(vector(result.outputs)) for result in results[-24:]]) < 1.2


def test_a_generation_reports_predictions_and_only_candidates_that_it_screened(monkeypatch):
    ranked, note = [], Batch.note_screened
    monkeypatch.setattr(Batch, "note_screened", lambda *given: (ranked.extend(given[1].tolist()), note(*given)))
    search = search_of(problem_of(reals(5), ["f", "g"]))
    step = advance(search, lambda design: {"f": design["x2"], "g": sphere(design)["f"]}, 6)
    proposal = step.proposal
    assert proposal.predicted == pytest.approx(search.history.objectives[step.rows], abs=0.03)
    assert proposal.screened_predicted.shape == (len(proposal.screened), 2) and proposal.screened_out > 100
    assert len(proposal.screened) and all(candidate in ranked for candidate in proposal.screened.tolist())
    assert (search.history.find(search.space.to_points(proposal.screened)) < 0).all()


def test_a_converged_run_does_not_solve_the_same_design_over_and_over():
    results = minimize(sphere, problem_of(reals(2)), budget=64, seed=1, noisy=False).results()
    assert pdist([vector(result.design) for result in results], "chebyshev").min() > 1e-5


def test_right_classes_help_and_wrong_ones_are_dropped():
    def solve(design):
        return {"f": float((vector(design) - 0.3) ** 2 @ np.r_[np.full(3, 30), np.ones(17)])}

    def run(heavy):
        variables = [each | {"importance": "high"} if k in heavy else each for k, each in enumerate(reals(20))]
        problem = problem_of(variables, importance={"high": 30})
        runs = [minimize(solve, problem, budget=40, seed=seed, noisy=False) for seed in range(2)]
        return np.mean([np.log(each.front()[0].outputs["f"]) for each in runs])

    right, none, wrong = run([0, 1, 2]), run([]), run([17, 18, 19])
    assert right < none and wrong < none + np.log(1.5)


def test_a_power_law_is_sized_in_a_few_rounds():
    def solve(design):
        return {"f": design["x0"] * design["x1"] ** 0.5, "sag": 50 / (design["x0"] ** 3 * design["x1"] ** 2)}

    problem = problem_of(reals(2, lower=0.5, upper=20), constraints=[{"name": "sag", "max": 1}])
    assert reaches(1.001 * 0.5 * 20**0.5, solve, problem, 24)


def test_a_formula_as_the_objective_is_followed_along_a_known_constraint():
    objective, total = {"name": "f", "formula": "(x0 - 1)**2 + (x1 - 1)**2 + x2"}, "x0 + x1 + x2"
    limits = [{"name": "total", "formula": total, "max": 1}, {"name": "g", "max": 0.4}]
    problem = problem_of(reals(3), [objective], constraints=limits)
    assert reaches(0.6**2 + 0.4**2 + 1e-3, lambda design: {"g": design["x0"]}, problem, 24)


def test_a_steady_run_converges_with_designs_always_under_way():
    search = search_of(problem_of(reals(3)))
    waiting = list(search.step(4).rows)
    for _ in range(50):
        answer(search, [waiting.pop(0)], sphere)
        waiting += list(search.step(1).rows)
    assert np.nanmin(search.history.objectives) < 1e-5


@pytest.mark.parametrize(("objectives", "solve"), [(["f"], sphere), (["f", "g"], two_spheres)])
def test_256_workers_all_get_a_design(objectives, solve):
    search = search_of(problem_of(reals(3), objectives), budget=1000)
    answer(search, search.step(256).rows[:200], solve)
    step = search.step(256)
    assert len(step.rows) == 256 and not step.proposal.notice


def test_earlier_results_are_built_on_even_from_outside_the_bounds():
    optimizer = Optimizer(problem_of(reals(3, upper=0.5)), budget=8, seed=1)
    for x in np.random.default_rng(0).uniform(0.5, 1.5, (40, 3)):
        design = dict(zip(["x0", "x1", "x2"], x, strict=True))
        optimizer.tell(design, sphere(design))
    designs = optimizer.ask()
    assert max(max(design.values()) for design in designs) <= 0.5
    assert min(sphere(design)["f"] for design in designs) < 0.01


def test_the_state_stays_small_and_the_best_is_kept_after_many_results():
    search = search_of(problem_of(reals(3)))
    points = np.vstack([np.full(3, 0.301), np.random.default_rng(0).random((20_000, 3))])
    search.history.succeed(search.history.add(points, cost=0), ((points - 0.3) ** 2).sum(axis=1, keepdims=True))
    assert search.step(8).proposal.members[0] == 0
    assert len(search.save()) < 8 * MOST_ROWS


def test_after_a_standstill_it_starts_afresh_and_says_so():
    search = search_of(problem_of(reals(1)), budget=200)
    assert generation.RESTART in [advance(search, sphere, 1).proposal.notice for _ in range(16)]


def test_if_a_fit_breaks_down_the_run_goes_on_and_says_so(monkeypatch, caplog):
    def broken(*_, **__):
        raise np.linalg.LinAlgError("not positive definite")

    search = search_of(problem_of(reals(2)))
    advance(search, sphere, 2)
    with monkeypatch.context() as patch:
        patch.setattr("numpy.linalg.cholesky", broken)
        step = advance(search, sphere, 1)
    assert len(step.rows) == 8 and "could not be fitted (not positive definite)" in step.proposal.notice
    assert step.proposal.notice in caplog.messages
    assert advance(search, sphere, 1).proposal.predicted is not None


def test_a_mistake_in_the_code_is_not_taken_for_a_breakdown(monkeypatch):
    search = search_of(problem_of(reals(2)))
    advance(search, sphere, 1)
    monkeypatch.setattr("numpy.linalg.cholesky", lambda _: int("a mistake"))
    with pytest.raises(ValueError, match="a mistake"):
        search.step(8)
