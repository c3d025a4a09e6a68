"""The design that is named best is good in truth, whatever luck or a wrong result says."""

import numpy as np
import pytest

from optserver import Optimizer, Problem, minimize
from optserver.core.noise import assess
from optserver.core.stopping.stall import measure_stall
from tests.core.small_problems import designs_of, problem_of, reals, sphere


def bowl(design):
    return 8 * sphere(design)["f"] / (0.49 * len(design))


def count_repeats(optimizer):
    return len(designs_of(optimizer)) - len(set(designs_of(optimizer)))


def tell_a_grid(optimizer, solve):
    for x in np.linspace(0, 1, 21):
        optimizer.tell({"x0": x}, {"f": solve(x)})


def test_noise_is_found_out_and_the_best_is_named_by_its_estimate():
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        run = minimize(
            lambda d, rng=rng: {"f": bowl(d) + 0.1 * rng.normal()}, problem_of(reals(3)), budget=56, seed=seed
        )
        [best] = run.front()
        estimate = best.estimates["f"]
        assert 0 < estimate.std < 0.1 and abs(estimate.mean - bowl(best.design)) < 3.5 * estimate.std
        errors.append(bowl(best.design))
    assert np.median(errors) < 0.01


@pytest.mark.parametrize("seed", range(2))
def test_wrong_results_are_flagged_and_neither_derail_the_search_nor_lead(seed):
    errors = iter(np.resize([0] * 13 + [-3] + [0] * 12 + [4], 56))
    run = minimize(lambda d: {"f": bowl(d) + next(errors)}, problem_of(reals(3)), budget=56, seed=seed)
    assert 0 <= run.front()[0].outputs["f"] < 1e-3
    flagged = {k for k, result in enumerate(run.results()) if result.is_outlier}
    assert len(flagged) >= 3 and flagged <= {13, 26, 40, 53}  # one far from all other results may pass


@pytest.mark.parametrize("noise", [0, 0.02])
def test_noise_in_a_constraint_alone_is_found_out_and_luck_keeps_no_limit(noise):
    """On the line x0 + x1 = 1, the least of x0² + x1² is 0.5."""
    problem = problem_of(reals(2), constraints=[{"name": "sum", "min": 1}])
    bests = []
    for seed in range(3):
        rng = np.random.default_rng(seed)

        def solve(d, rng=rng):
            return {"f": d["x0"] ** 2 + d["x1"] ** 2, "sum": d["x0"] + d["x1"] + noise * rng.normal()}

        run = minimize(solve, problem, budget=48, batch=4, seed=seed)
        assert bool(count_repeats(run)) == bool(noise)
        bests.append(run.front()[0].outputs["f"])
    assert bests == pytest.approx([0.5] * 3, abs=0.02)


def test_if_only_luck_has_kept_a_limit_the_design_that_is_estimated_nearest_to_it_leads():
    problem = problem_of([{"name": "x", "lower": 0, "upper": 2}], constraints=[{"name": "g", "min": 1}])
    optimizer, rng = Optimizer(problem, noisy=True), np.random.default_rng(0)
    for x in np.linspace(0, 0.9, 30).tolist():
        optimizer.tell({"x": x}, {"f": x, "g": min(x + 0.1 * rng.normal(), 0.99)})
    for x in (0.75, 0.85):
        optimizer.tell({"x": x}, {"f": x, "g": 1.01})
    assert [best.design for best in optimizer.front()] == [{"x": 0.85}]


def test_a_rough_solver_that_agrees_with_itself_loses_at_most_two_calls():
    def rough(design):
        return {"f": bowl(design) + 0.2 * np.sin(1e5 * sum(design.values()))}

    run = minimize(rough, problem_of(reals(2)), budget=56, seed=1)
    assert 1 <= count_repeats(run) <= 2
    assert run.front()[0].outputs["f"] == min(result.outputs["f"] for result in run.results())
    assert not run.front()[0].estimates
    assert not count_repeats(minimize(rough, problem_of(reals(2)), budget=32, seed=1, noisy=False))


@pytest.mark.parametrize(("again", "best"), [(-5, 0.8), (0.25, 0.3)])
def test_a_surprise_is_solved_again_and_leads_only_if_it_comes_again(again, best):
    optimizer = Optimizer(problem_of(reals(1)), budget=10, seed=1, stop_at_value=-1)
    tell_a_grid(optimizer, lambda x: -5 if np.isclose(x, 0.8) else (x - 0.3) ** 2)
    [design] = optimizer.ask(1)
    assert design == pytest.approx({"x0": 0.8})
    assert optimizer.front()[0].design == pytest.approx({"x0": 0.3})
    optimizer.tell(design, {"f": again})
    [result] = optimizer.front()
    assert result.design == pytest.approx({"x0": best})
    assert bool(optimizer.stop_reason) == (again == -5)
    assert sum(result.is_outlier for result in optimizer.results()) == (again != -5)


@pytest.mark.parametrize("objectives", [["f"], ["f", "g"]])
def test_a_design_stays_the_best_when_its_repeat_is_better_in_the_last_digits(objectives):
    optimizer = Optimizer(problem_of(reals(1), objectives))
    for x, value in [(0.1, 5), (0.2, 3), (0.3, 1), (0.3, 1 - 1e-12)]:
        optimizer.tell({"x0": x}, {"f": value, "g": value})
    assert [result.design for result in optimizer.front()] == [{"x0": 0.3}]
    assert optimizer.explore().best_row == 2
    assert measure_stall(optimizer._search.history, 0.001).since == 3


def test_a_surprise_that_comes_too_late_to_be_solved_again_does_not_lead():
    optimizer = Optimizer(problem_of(reals(1)), budget=1, seed=1)
    tell_a_grid(optimizer, lambda x: (x - 0.3) ** 2)
    optimizer.tell(optimizer.ask(1)[0], {"f": -5})
    assert not optimizer.ask() and optimizer.results()[-1].is_outlier
    assert optimizer.front()[0].outputs["f"] == pytest.approx(0)


def test_a_solver_that_has_repeated_itself_twice_is_believed():
    def solve(x):
        return (x - 0.3) ** 2 - 5 * np.exp(-(((x - 0.8) / 0.01) ** 2))

    optimizer = Optimizer(problem_of(reals(1)), budget=10, seed=1)
    tell_a_grid(optimizer, solve)
    for x in (0.0, 1.0):
        optimizer.tell({"x0": x}, {"f": solve(x)})
    assert not assess(optimizer._search.history, finds_suspects=True).suspects.any()  # so the search learns from it
    assert optimizer.front()[0].design == pytest.approx({"x0": 0.8})
    assert not any(result.is_outlier for result in optimizer.results())


@pytest.mark.parametrize("is_wrong", [False, True])
def test_a_spike_is_tested_after_a_repeat_has_agreed_and_flagged_only_if_it_is_wrong(is_wrong):
    optimizer = Optimizer(problem_of(reals(1)), budget=10, seed=1)
    tell_a_grid(optimizer, lambda x: (x - 0.3) ** 2 + 5 * np.isclose(x, 0.8))
    optimizer.tell({"x0": 0.0}, {"f": 0.3**2})
    [design] = optimizer.ask(1)
    assert design == pytest.approx({"x0": 0.8})
    assert not any(result.is_outlier for result in optimizer.results())
    optimizer.tell(design, {"f": 0.25 if is_wrong else 5.25})
    assert [result.outputs["f"] for result in optimizer.results() if result.is_outlier] == [5.25] * is_wrong


@pytest.mark.parametrize(("noisy", "count", "best"), [(None, 4, 0.9), (False, 2, 0.1)])
def test_a_second_tell_counts_unless_the_solver_is_said_to_be_exact(noisy, count, best):
    optimizer = Optimizer(problem_of(reals(1), [{"name": "f", "goal": "maximize"}]), noisy=noisy)
    for x, value in [(0.1, 9), (0.9, 8), (0.1, 5), (0.9, 8.5)]:
        optimizer.tell({"x0": x}, {"f": value})
    [result] = optimizer.front()
    assert (len(optimizer.results()), result.design["x0"]) == (count, best)
    assert noisy is False or 7.5 < result.estimates["f"].mean < 8.5


def test_a_noisy_front_has_each_design_once_and_leaves_an_exact_objective_as_it_is():
    optimizer, rng = Optimizer(problem_of(reals(1), ["f", "g"]), "ga"), np.random.default_rng(0)
    for x in np.tile(np.linspace(0, 1, 11), 2):
        optimizer.tell({"x0": x}, {"f": x, "g": 1 - x + 0.1 * rng.normal()})
    front = optimizer.front()
    assert [result.design["x0"] for result in front] == pytest.approx(np.linspace(0, 1, 11))
    assert all((r.estimates["f"].mean, r.estimates["f"].std) == (r.outputs["f"], 0) for r in front)


def test_an_objective_that_is_a_formula_of_variables_stays_exact_beside_a_noisy_constraint():
    mass = {"name": "mass", "formula": "w * x + 3 * y * z + max(w, z) ** 2"}
    variables = [{"name": name, "lower": 1, "upper": 3} for name in "wxyz"]
    problem = Problem.from_dict(
        {"variables": variables, "objectives": [mass], "constraints": [{"name": "s", "min": 7}]}
    )
    optimizer, rng = Optimizer(problem, noisy=True), np.random.default_rng(0)
    for point in rng.uniform(1, 3, (10, 4)):
        optimizer.tell(dict(zip("wxyz", point, strict=True)), {"s": point.sum() + rng.normal(0, 0.05)})
    [best] = optimizer.front()
    assert (best.estimates["mass"].mean, best.estimates["mass"].std) == (best.outputs["mass"], 0)


@pytest.mark.parametrize(
    "flag",
    [lambda x, luck: int(x > 0.7 or luck < 0.15), lambda x, luck: max(0, x - 0.7), lambda x, luck: int(x / 0.4)],
)
@pytest.mark.parametrize("algorithm", ["lhs", "auto"])
def test_no_design_that_keeps_a_flag_is_estimated_to_break_it(flag, algorithm):
    limit = flag(0.5, 1)
    problem = problem_of(reals(1), constraints=[{"name": "flag", "max": limit}])
    optimizer, rng = Optimizer(problem, algorithm, noisy=True, budget=1), np.random.default_rng(0)
    for x in np.linspace(0, 1, 41).tolist():
        optimizer.tell({"x0": x}, {"f": -x + 0.001 * rng.normal(), "flag": flag(x, rng.random())})
    kept = [result.design["x0"] for result in optimizer.results() if result.outputs["flag"] <= limit]
    assert optimizer.front()[0].design["x0"] == max(kept)
