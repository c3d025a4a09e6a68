"""Constraints on variables alone, and conditional variables. The checks compute them in plain Python."""

import itertools

import numpy as np
import pytest

from optserver import InputError, Optimizer, minimize
from optserver.core.space import Space
from tests.core.small_problems import problem_of, reals, sphere

pytestmark = pytest.mark.filterwarnings("error")
STEPS = [variable | {"step": 0.1} for variable in reals(3)]
COUNTS = [variable | {"type": "integer", "upper": 30} for variable in reals(4)]
ALLOY = {"name": "alloy", "type": "choice", "choices": ["steel", "ti", 7075]}
SVM = [
    {"name": "kernel", "type": "choice", "choices": ["linear", "poly"]},
    {"name": "degree", "type": "integer", "lower": 2, "upper": 5, "active_if": "kernel == 'poly'"},
]


def constrained(variables, formula, **limits):
    return problem_of(variables, constraints=[{"name": "g", "formula": formula} | limits])


REGIONS = {
    "sum": (constrained(reals(3), "x0 + x1 + x2", max=1), lambda x: sum(x) <= 1),
    "thousandth": (constrained(reals(3), "hypot(x0-.7, x1-.7, x2-.7)", max=0.06), lambda x: norm(x - 0.7) <= 0.06),
    "shares": (constrained(reals(5), "x0+x1+x2+x3+x4", min=1, max=1), lambda x: abs(sum(x) - 1) < 1e-8),
    "zero": (
        constrained(reals(3), "x0 * x1 - x2**2 - 0.1", min=0, max=0),
        lambda x: abs(x[0] * x[1] - x[2] ** 2 - 0.1) < 1e-8,
    ),
    "order": (
        constrained(reals(7), str([f"x{k + 1} - x{k}" for k in range(6)]).replace("'", ""), min=0.05),
        lambda x: np.diff(x).min() >= 0.05,
    ),
    "steps": (constrained(STEPS, "x0 + x1 + x2", min=1, max=1), lambda x: round(10 * sum(x)) == 10),
    "counts": (constrained(COUNTS, "3*x0 + 5*x1 + 7*x2 + x3", min=41, max=41), lambda x: x @ [3, 5, 7, 1] == 41),
    "logic": (
        constrained(reals(3), "x0 < 0.1 and x1 > 0.9 and x2 < 0.1", min=1),
        lambda x: max(x[0], 1 - x[1], x[2]) < 0.1,
    ),
    "no value": (constrained(reals(2), "sqrt(x0 - 0.9)", max=0.1), lambda x: 0.9 <= x[0] <= 0.91),
    "variable": (problem_of(reals(2), constraints=[{"name": "x1", "min": 0.8}]), lambda x: x[1] >= 0.8),
}


def norm(vector):
    return np.sqrt(sum(vector**2))


@pytest.mark.parametrize("name", REGIONS)
def test_repaired_and_sampled_designs_keep_the_constraints(name):
    problem, holds = REGIONS[name]
    space, rng = Space(problem), np.random.default_rng(1)
    repaired, sampled = space.repair(rng.random((100, space.dim))), space.sample(100, rng)
    for unit in (repaired, sampled):
        points = space.to_points(unit)
        assert len(points) == 100 and all(map(holds, points)) and space.allows(points).all()
        assert len(np.unique(points, axis=0)) > 35
    assert (space.to_points(space.repair(repaired)) == space.to_points(repaired)).all()
    assert holds(space.midpoint())


def test_samples_of_shares_are_spread_as_a_flat_dirichlet_distribution():
    space = Space(REGIONS["shares"][0])
    points = space.to_points(space.sample(1000, np.random.default_rng(0)))
    assert points.mean(axis=0) == pytest.approx([1 / 5] * 5, abs=0.04)
    assert points.std() == pytest.approx(np.sqrt(4 / 150), abs=0.02)


@pytest.mark.parametrize(
    ("algorithm", "name"), [("auto", "thousandth"), ("auto", "shares"), ("ga", "steps"), ("ipe", "shares")]
)
def test_no_algorithm_spends_a_call_on_a_design_that_breaks_one(algorithm, name):
    problem, holds = REGIONS[name]
    results = minimize(sphere, problem, algorithm=algorithm, budget=20, population=6, seed=1).results()
    assert len(results) == 20
    assert all(holds(np.array(list(result.design.values()))) and not result.reason for result in results)


def test_a_finite_region_is_used_up_whole():
    problem = constrained([*STEPS[:2], ALLOY], "x0 + x1 + (alloy == 'ti') / 10", max=0.3)
    tenths = [(a, b, alloy) for a, b in itertools.product(range(4), repeat=2) for alloy in ALLOY["choices"]]
    expected = {(a / 10, b / 10, alloy) for a, b, alloy in tenths if a + b + (alloy == "ti") <= 3}
    results = minimize(lambda design: {"f": design["x0"]}, problem, algorithm="ga", population=8, seed=1).results()
    assert {tuple(result.design.values()) for result in results} == expected


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([{"name": "g", "formula": "x0 + x1", "min": 3}], "constraints 'g': no design .* at least 3"),
        ([{"name": "x0", "min": 0.5}, {"name": "x1", "max": -1}], "constraints 'x1': no design .* at most -1"),
        ([{"name": "x0", "min": 0.5}, {"name": "g", "formula": "x0 + x1", "max": 0.4}], "keeps all of x0, g"),
        ([{"name": "g", "formula": "[x0, x1] + [1, 2, 3]", "max": 9}], "'g', formula: lists of 2 and 3"),
    ],
)
def test_what_nothing_can_satisfy_is_refused_before_the_run(constraints, message):
    with pytest.raises(InputError, match=message):
        Optimizer(problem_of(reals(2), constraints=constraints))


def test_a_result_that_breaks_one_is_kept_off_the_front_and_a_form_refuses_it():
    problem = REGIONS["sum"][0]
    optimizer, design = Optimizer(problem), {"x0": 0.5, "x1": 0.5, "x2": 0.25}
    optimizer.tell(design, {"f": 0})
    assert (optimizer.results()[0].outputs["g"], optimizer.front()) == (1.25, [])
    with pytest.raises(InputError, match=r"g is 1\.25, and must be at most 1"):
        Space(problem).allowed_point(design)


def test_a_baseline_is_completed_to_keep_them_and_is_not_solved_if_it_cannot():
    first, *rest = reals(3)
    partly = Optimizer(constrained([first | {"baseline": 0.8}, *rest], "x0 + x1 + x2", min=1, max=1)).ask(1)
    assert partly == [{"x0": 0.8, "x1": pytest.approx(0.1), "x2": pytest.approx(0.1)}]
    whole = constrained([variable | {"baseline": 0.8} for variable in reals(3)], "x0 + x1 + x2", max=1)
    assert all(sum(design.values()) <= 1 for design in Optimizer(whole).ask(4))


@pytest.mark.parametrize("algorithm", ["auto", "ga"])
def test_designs_that_differ_only_in_an_inactive_variable_are_one_design(algorithm):
    optimizer = minimize(lambda design: {"f": design["degree"]}, problem_of(SVM), algorithm=algorithm, seed=1)
    assert sorted(result.design["kernel"] for result in optimizer.results()) == ["linear", *["poly"] * 4]
    space = Space(optimizer.problem)
    assert space.point({"kernel": "linear", "degree": 5}).tolist() == space.point({"kernel": "linear"}).tolist()
    with pytest.raises(InputError, match="no value for degree, which is active"):
        space.point({"kernel": "poly"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"variables": [SVM[0], SVM[1] | {"active_if": "kernel == 'poli'"}]},
            "never the text 'poli'; did you mean 'poly'?",
        ),
        ({"variables": [SVM[0], SVM[1] | {"active_if": "kernal == 1"}]}, "'degree', active_if: there is no variable"),
        ({"variables": [SVM[0], SVM[1] | {"active_if": "degree > 2"}]}, "'degree' depends on itself"),
        ({"objectives": [{"name": "f", "formula": "degree ^ 2"}]}, r"objectives 'f', formula: .*\*\*"),
        ({"objectives": [{"name": "f", "formula": "g"}, {"name": "g", "formula": "f"}]}, "depends on itself, through"),
        ({"objectives": [{"name": "f", "formula": "[degree, 1]"}]}, "gives a list"),
        ({"objectives": [{"name": "f", "formula": "m if kernel == 7075 else 2"}]}, "kernel is text, and so never 7075"),
        ({"variables": [SVM[0], SVM[1] | {"active_if": "kernel != true"}]}, "active_if: kernel is text"),
        (
            {
                "objectives": [{"name": "f", "formula": "m * (grade == '8')"}],
                "solver": {"command": "solve", "values": {"grade": 8}},
            },
            "grade is not text",
        ),
        (
            {"objectives": [{"name": "f", "formula": "sum(CD * (case == 'Cruise'))"}], "cases": [{"name": "cruise"}]},
            "no case 'Cruise'; did you mean 'cruise'?",
        ),
        ({"constraints": [{"name": "g", "formula": "stress / 250,000", "max": 1}]}, "250,000 is read as two numbers"),
        ({"constraints": [{"name": "g", "formula": "abs(s) * (1,5 + degree)", "max": 1}]}, "1,5 is read as two"),
        ({"constraints": [{"name": "g", "formula": "limit * 90% - s", "min": 0}]}, "90% is no percentage"),
        ({"constraints": [{"name": "kernel", "max": 1}]}, "choices are text"),
        ({"constraints": [{"name": "degree", "formula": "1", "max": 1}]}, "an output has the same name"),
        ({"solver": {"command": "solve", "values": {"degree": 1}}}, "also called 'degree'"),
    ],
)
def test_a_mistake_in_a_formula_is_refused_with_its_place(keys, message):
    with pytest.raises(InputError, match=message):
        Optimizer(problem_of(**{"variables": SVM} | keys))


def test_commas_between_values_are_no_mistake():
    Optimizer(constrained(SVM, "max(0,1,s) + [1,2][0] + (degree in (2,3)), 1", max=1))


PLIES = [{"name": "n", "type": "integer", "lower": 1, "upper": 8}]
SHEETS = [{"name": name, "type": "choice", "choices": [0.1, 0.2, 0.4]} for name in "ab"]


@pytest.mark.parametrize("algorithm", ["grid", "auto"])
@pytest.mark.parametrize(
    ("variables", "formula", "limits", "count"),
    [
        (PLIES, "n * 0.2", {"max": 1.2}, 6),
        (PLIES, "n * 0.2 - 1.2", {"max": 0}, 6),
        (PLIES, "n * 0.2", {"max": 1.2 - 1e-12}, 5),
        (SHEETS, "a + b - 0.3", {"max": 0}, 3),
        (SHEETS, "a + b - 0.3", {"min": 0, "max": 0}, 2),
        (SVM[:1], "0.1 + (0.2 if kernel == 'poly' else 0)", {"max": 0.3}, 2),
    ],
)
def test_integers_and_choices_may_lie_on_a_limit(variables, formula, limits, count, algorithm):
    problem = constrained(variables, formula, **limits)
    assert len(Optimizer(problem, algorithm, levels=8, budget=9, seed=1).ask(9)) == count


def test_the_solvers_values_reach_a_python_function_and_its_formulas():
    keys = {"solver": {"python": "wing:solve", "values": {"limit": 0.5}}}
    problem = problem_of(reals(1), constraints=[{"name": "g", "formula": "x0 - limit", "max": 0}], **keys)
    results = minimize(lambda design: {"f": design["limit"]}, problem, algorithm="grid", levels=5).results()
    assert [(result.design, result.outputs["f"]) for result in results] == [({"x0": x}, 0.5) for x in (0, 0.25, 0.5)]


@pytest.mark.parametrize("limits", [{"min": 0, "max": 0}, {"max": 0}])
@pytest.mark.parametrize("formula", ["x * x", "(x - 0.3) ** 2", "(x - y) ** 2", "abs(x) + y * y"])
def test_a_limit_that_a_formula_only_touches_is_kept(formula, limits):
    variables = [{"name": name, "lower": -0.7, "upper": 2.3} for name in "xyz"]
    designs = Optimizer(constrained(variables, formula, **limits), seed=1).ask(3)
    assert [eval(formula, dict(design)) for design in designs] == [0, 0, 0]


def test_texts_in_a_list_are_counted():
    plies = [{"name": name, "type": "choice", "choices": ["carbon", "glass"]} for name in "abc"]
    designs = Optimizer(constrained(plies, "sum([a, b, c] == 'carbon')", max=1), "grid").ask(9)
    assert sorted(list(design.values()).count("carbon") for design in designs) == [0, 1, 1, 1]


@pytest.mark.parametrize("condition", ["fins", "not fins", "x0 > 0.5 and fins", "1 if fins else 0", "fins != -1"])
def test_a_text_is_no_condition(condition):
    fins = {"name": "fins", "type": "choice", "choices": ["yes", "no"]}
    variables = [*reals(1), fins, {"name": "span", "lower": 0, "upper": 1, "active_if": condition}]
    with pytest.raises(InputError, match="fins is text, which can only be compared, as in == 'yes'"):
        Optimizer(problem_of(variables))
