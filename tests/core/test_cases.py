import pytest

from optserver import InputError, Optimizer, Problem, minimize

CASES = [{"name": "cruise", "values": {"mach": 0.8}}, {"name": "climb", "values": {"mach": 0.5}}]


def wing(**keys):
    variables = [{"name": "x", "lower": 0, "upper": 1}]
    objectives = [{"name": "drag", "formula": "mean(CD)"}]
    return Problem.from_dict({"variables": variables, "objectives": objectives, "cases": CASES} | keys)


def solve(item):
    return {"CD": (item["x"] - item["mach"]) ** 2, "CL": item["x"] + item["mach"]}


def judge(problem, cruise, climb):
    optimizer = Optimizer(problem, "ga")
    optimizer.tell({"x": 0.25, "case": "climb"}, climb)
    assert optimizer.results() == []
    optimizer.tell({"x": 0.25, "case": "cruise", "mach": 0.8}, cruise)
    [result] = optimizer.results()
    return result


def test_ask_gives_an_item_for_each_case_and_a_design_costs_one_evaluation():
    optimizer = Optimizer(wing(), "ga", budget=2, seed=1)
    first, second, *rest = optimizer.ask()
    assert first == {"x": second["x"], "mach": 0.8, "case": "cruise"}
    assert second == {"x": first["x"], "mach": 0.5, "case": "climb"}
    assert (len(rest), optimizer.ask()) == (2, [])


def test_a_constraint_on_a_bare_name_holds_in_every_case():
    problem = wing(constraints=[{"name": "CL", "min": 1.25}])  # which binds in the climb, at x = 0.75
    best = minimize(solve, problem, budget=24, seed=1).front()[0]
    assert best.design == {"x": pytest.approx(0.75, abs=0.01)}
    assert best.outputs["climb.CL"] >= 1.25


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("cruise.CD", 2),
        ("max(CD) - climb.CD", 0),
        ("sum(mach * CD)", 0.8 * 2 + 0.5 * 4),
        ("cruise.mach + x", 1.05),
        ("cruise.ratio + min(ratio)", 10 / 2 + 8 / 4),
        ("max(stress) + climb.peak", 7 + 6),
    ],
)
def test_formulas_take_one_case_or_the_list_over_all(formula, value):
    outputs = [{"name": "ratio", "formula": "CL / CD"}, {"name": "peak", "formula": "max(stress)"}]
    problem = wing(objectives=[{"name": "f", "formula": formula}], outputs=outputs)
    result = judge(problem, {"CD": 2, "CL": 10, "stress": [1, 7]}, {"CD": 4, "CL": 8, "stress": [6, 3, 2]})
    assert (result.reason, result.design, result.outputs["f"]) == ("", {"x": 0.25}, pytest.approx(value))


@pytest.mark.parametrize(
    ("cruise", "climb", "reason"),
    [
        ({"CD": 1}, {"error": "stalled: at step 3"}, "stalled in case climb: at step 3"),
        ({"CD": float("nan")}, {"Cd": 1}, "CD is not finite in case cruise; expected CD, found Cd in case climb"),
        (None, None, "the solver gave no result in cases cruise, climb"),
    ],
)
def test_a_design_fails_with_the_reason_of_each_case_that_did(cruise, climb, reason):
    assert judge(wing(), cruise, climb).reason == reason


def test_an_output_of_one_case_is_needed_only_there():
    assert judge(wing(objectives=[{"name": "cruise.CD"}]), {"CD": 3}, {}).outputs == {"cruise.CD": 3}


def test_a_whole_result_can_be_told_to_another_optimizer():
    result, other = judge(wing(), {"CD": 1}, {"CD": 2}), Optimizer(wing())
    other.tell(result.design, result.outputs)
    assert other.front()[0].outputs["drag"] == 1.5


def test_a_limit_on_variables_and_the_values_of_cases_costs_no_solver_call():
    problem = wing(constraints=[{"name": "speed", "formula": "x * mach", "max": 0.2}])
    assert 0.1 < max(item["x"] for item in Optimizer(problem, "ga", seed=1).ask()) <= 0.25


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"objectives": [{"name": "CD"}]}, r"one CD for each case; name one, as cruise.CD, .* mean\(CD\)"),
        ({"objectives": [{"name": "cruize.CD"}]}, "did you mean 'cruise'"),
        ({"objectives": [{"name": "f", "formula": "mean(cruize.CD)"}]}, "did you mean 'cruise'"),
        ({"objectives": [{"name": "f", "formula": "CL / CD"}]}, "one f for each case"),
        ({"cases": [*CASES, {"name": "dive"}]}, "'mach' is missing"),
        ({"cases": [*CASES, CASES[0]]}, "used twice"),
        ({"cases": [{"name": "x"}]}, "a variable has the same name"),
        ({"cases": [{"name": "a", "values": {"x": 1}}]}, "a variable is also called 'x'"),
        ({"cases": [{"name": "m0.8"}]}, "cannot hold a dot"),
        ({"variables": [{"name": "case", "lower": 0, "upper": 1}]}, "'case' gives the solver"),
    ],
)
def test_a_mistake_about_cases_is_refused_before_any_solve(keys, cause):
    with pytest.raises(InputError, match=cause):
        Optimizer(wing(**keys))


@pytest.mark.parametrize(("item", "cause"), [({"case": "clim"}, "mean 'climb'"), ({"case": "climb", "mach": 1}, "0.5")])
def test_an_item_that_is_not_of_a_case_is_refused(item, cause):
    with pytest.raises(InputError, match=cause):
        Optimizer(wing()).tell({"x": 0.5} | item, {"CD": 1})


def test_case_is_a_name_like_any_other_without_cases():
    problem = wing(cases=[], variables=[{"name": "case", "type": "choice", "choices": ["a", "b"]}])
    assert len(minimize(lambda design: {"CD": [ord(design["case"])]}, problem, algorithm="ga").results()) == 2


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("sum(mach * s)", "mach and s have 1 and 0 elements in case cruise"),
        ("sum(t * twice)", "t and twice have 2 and 0 elements in case cruise"),
        ("max(s) * sum(mach * t[0]) + sum(s * twice)", ""),
    ],
)
def test_elements_of_different_cases_are_never_paired(formula, cause):
    problem = wing(objectives=[{"name": "f", "formula": formula}], outputs=[{"name": "twice", "formula": "2 * s"}])
    result = judge(problem, {"s": [], "t": [1, 2]}, {"s": [3, 4], "t": []})
    assert result.reason == (cause and f"f cannot be computed: {cause}")
