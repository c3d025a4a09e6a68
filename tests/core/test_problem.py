import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optserver.core.errors import InputError
from optserver.core.problem import Constraint, Objective, Problem
from optserver.core.settings import RunSettings
from optserver.core.solver import Solver
from optserver.core.variables import Variable
from tests.core.small_problems import problem_of, quickly, reals

FULL = {
    "name": "wing",
    "importance": {"nose": 10},
    "variables": [
        {"name": "radius", "lower": 0.005, "upper": 0.06, "importance": "nose", "log": True, "baseline": 0.02},
        {"name": "肋", "type": "integer", "lower": 2, "upper": 9},
        {"name": "alloy", "type": "choice", "choices": ["steel", "7", 7, 2.5, False]},
    ],
    "objectives": [{"name": "lift", "goal": "maximize"}, {"name": "cp_error", "curve": "cp", "target": [1, 2]}],
    "constraints": [{"name": "lift", "max": 2}, {"name": "thickness", "min": 0.12}],
    "solver": {"command": "python solve.py", "timeout": 600},
    "run": {"algorithm": "ipe", "budget": 30, "seed": 0},
}


def refusal(data):
    with pytest.raises(InputError) as caught:
        Problem.from_dict(data)
    return str(caught.value)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"upper": None}, "upper is required"),
        ({"upper": ""}, "upper: should be a number"),
        ({"upper": math.nan}, "upper: should be a finite number"),
        ({"upper": math.inf}, "upper: should be a finite number"),
        ({"upper": 10**5000}, "upper: is too large a number"),
        ({"baseline": [1]}, "baseline: should be text, a finite number, true or false, not [1]"),
        ({"upper": True}, "upper: should be a number, not true"),
        ({"upper": -1}, "upper (-1) is below lower (0)"),
        ({"uper": 1}, "unknown key 'uper'; did you mean 'upper'?"),
        ({"log": True}, "log needs a lower bound above 0"),
        ({"step": 0}, "step: should be greater than 0"),
        ({"step": 2}, "step (2) is larger than the range"),
        ({"lower": 1e9, "upper": 1e9 + 1, "step": 1e-9}, "step is too small"),
        ({"type": "integer", "upper": 2.5}, "must be a whole number"),
        ({"type": "int"}, "'real', 'integer' or 'choice'"),
        ({"choices": [1, 2]}, 'choices need type = "choice"'),
        ({"type": "choice", "choices": ["a"]}, "a choice takes no lower"),
        ({"type": "choice", "choices": ["a", "a"]}, "listed twice"),
        ({"type": "choice", "choices": list(range(1001))}, "past the limit of 1,000"),
        ({"baseline": 2}, "outside the bounds"),
        ({"importance": "nose"}, "no class 'nose'"),
    ],
)
def test_a_bad_variable_is_refused_by_name(keys, cause):
    variable = {"name": "radius", "lower": 0, "upper": 1} | keys
    message = refusal({"variables": [*reals(1), variable], "objectives": [{"name": "f"}]})
    assert message.startswith("variables 'radius'")
    assert cause in message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variables": []}, "variables: at least one is needed"),
        ({"variables": reals(501)}, "variables: 501 is past the limit of 500"),
        ({"variables": reals(1)[0]}, "write [[variables]] above each one"),
        ({"variables": reals(1) * 2}, "variables 'x0': the name is used twice"),
        ({"variables": [{"lower": 0, "upper": 1}]}, "variables #1, name: is required"),
        ({"objectives": [{"name": f"f{k}"} for k in range(11)]}, "past the limit of 10"),
        ({"objectives": [{"name": "x0"}]}, "variables 'x0': an output has the same name"),
        ({"objectives": [{"name": "seconds"}]}, "objectives 'seconds': exports have a column"),
        ({"objectives": [{"name": "f\n"}]}, "control characters"),
        ({"objectives": [{"name": "f", "goal": "max"}]}, "objectives 'f', goal: should be 'minimize' or 'maximize'"),
        ({"objectives": [{"name": "f", "curve": "cp"}]}, "curve and target go together"),
        ({"objectives": [{"name": "f", "curve": "cp", "target": "../cp.csv"}]}, "inside the problem's folder"),
        ({"objectives": [{"name": "f", "curve": "cp", "target": [0] * 10_001}]}, "1 to 10,000 points"),
        ({"constraints": [{"name": "g"}]}, "constraints 'g': give min, max or both"),
        ({"constraints": [{"name": "g", "min": 2, "max": 1}]}, "max (1) is below min (2)"),
        ({"constraints": [{"name": f"g{k}", "max": 0} for k in range(201)]}, "201 is past the limit of 200"),
        ({"constraint": []}, "did you mean 'constraints'?"),
        ({"solver": {"command": "a", "python": "m:f"}}, "exactly one of command, steps, python and builtin"),
        ({"solver": {"python": "solve.py"}}, "'module:function'"),
        ({"solver": {"command": "a", "files": ["/etc"]}}, "inside the problem's folder"),
        ({"run": {"budget": 100_001}}, "run, budget: should be at most 100000"),
        ({"run": {"budget": True}}, "run, budget: should be a number, not true"),
        ({"run": {"neighbors": 5}}, "did you mean 'neighbours'?"),
        ({"objectives": FULL["objectives"], "run": {"niching": "crowding"}}, "niching: needs a problem with one"),
        ({"objectives": FULL["objectives"], "run": {"stop_at_value": 1}}, "stop_at_value: needs a problem with one"),
    ],
)
def test_a_bad_problem_is_refused_with_key_and_cause(keys, message):
    assert message in refusal({"variables": reals(1), "objectives": [{"name": "f"}]} | keys)


def test_an_error_carries_the_place_of_each_mistake():
    with pytest.raises(InputError) as caught:
        Problem.from_dict(FULL | {"variables": [*reals(1), {"name": "r", "lower": 1, "upper": 0}], "run": {"seed": -1}})
    assert [(mistake.place, mistake.cause) for mistake in caught.value.mistakes] == [
        (("variables", 1, "upper"), "upper (0) is below lower (1)"),
        (("run", "seed"), "should be at least 0, not -1"),
    ]


def test_the_fixed_words_of_a_key_may_be_in_any_letter_case():
    def problem(spell):
        return Problem.from_dict(
            {
                "variables": [{"name": "N", "type": spell("integer"), "lower": 0, "upper": 3}],
                "objectives": [{"name": "Lift", "goal": spell("maximize")}],
                "solver": {"command": "Run.sh", "protocol": spell("dakota")},
                "run": {"algorithm": spell("ga"), "niching": spell("sharing")},
            }
        )

    assert problem(str.upper) == problem(str.title) == problem(str)


def test_a_problem_survives_json():
    problem = Problem.from_dict(FULL)
    again = Problem.from_dict(json.loads(json.dumps(problem.to_dict())))
    assert again == problem
    assert [type(choice) for choice in again.variables[2].choices] == [str, str, int, float, bool]
    assert again.output_names == ["lift", "cp_error", "thickness"]


def test_a_design_keeps_its_bits_and_types():
    problem = Problem.from_dict(FULL)
    design = {"radius": 0.12345678901234568, "肋": 3, "alloy": "7"}
    assert repr(problem.design(problem.point(design))) == repr(design)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({}, "no value for x0"),
        ({"x0": 0, "x1": 0}, "unknown variable 'x1'"),
        ({"x0": math.nan}, "not a finite"),
        ([0], "list"),
    ],
)
def test_a_bad_design_is_refused(design, message):
    with pytest.raises(InputError, match=message):
        problem_of(reals(1)).point(design)


def paths(data, above=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield (*above, key)
        if isinstance(value, dict | list):
            yield from paths(value, (*above, key))


KEYS = st.sampled_from(
    [k for t in (Problem, Variable, Objective, Constraint, Solver, RunSettings) for k in t.model_fields]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@quickly
@given(st.sampled_from(list(paths(FULL))), VALUES)
def test_any_value_anywhere_is_accepted_whole_or_refused_with_a_message(path, value):
    data = table = json.loads(json.dumps(FULL))
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    problem = None
    with contextlib.suppress(InputError):
        problem = Problem.from_dict(data)
    assert problem is None or Problem.from_dict(json.loads(json.dumps(problem.to_dict(), allow_nan=False))) == problem


def test_large_choices_are_the_same_after_postgresql_has_written_out_their_digits():
    doping = {"name": "n", "type": "choice", "choices": [10**17, 7 * 10**22, 10**15, 2**63 - 1], "baseline": 7 * 10**22}
    (stored,) = Problem.from_dict({"variables": [doping], "objectives": [{"name": "f"}]}).variables
    assert repr((stored.choices, stored.baseline)) == repr(((1e17, 7e22, 10**15, 2**63 - 1), 7e22))
