import pytest

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.formats.template_review import TemplateReview

PROBLEM = Problem.from_dict(
    {
        "variables": [
            {"name": "alpha", "lower": 0, "upper": 12},
            {"name": "wall", "lower": 0.001, "upper": 0.009},
            {"name": "ply", "lower": 0.5, "upper": 3, "step": 0.25},
        ],
        "objectives": [{"name": "f"}],
        "solver": {"command": "solve", "values": {"mach": 0.8}},
    }
)


def review(text):
    return TemplateReview(PROBLEM, {"deck.inp": text.encode()})


@pytest.mark.parametrize(
    ("field", "advice"),
    [
        ("{alpah}", "did you mean 'alpha'"),
        ("{ALPHA:8.3f}", "did you mean 'alpha'"),
        ("{2*alpah}", "did you mean 'alpha'"),
        ("{alhpa=1.0}", "did you mean 'alpha'"),
        ("{alpha^2}", r"write \*\*"),
        ("{alpha*scale}", "no variable or value 'scale'"),
        ("{alpha:F8.3}", "'F8.3' is not a format"),
    ],
)
def test_a_mistyped_field_is_refused_if_its_variable_is_in_no_template(field, advice):
    with pytest.raises(InputError, match=f"in deck.inp, line 2 .*{advice}"):
        review(f"{{wall}} {{ply}}\n{field}").refuse_mistyped_fields()


def test_other_braces_are_no_mistake():
    found = review("{wall} {ply:4.2f} {2*mach} {1} ${alpha} outer { alpha 1e-6; } {alpha, 0} {beta}")
    found.refuse_mistyped_fields()
    assert [remark[:34] for remark in found.list_remarks()] == ["No template has a field for alpha;"]


def test_a_cases_weight_needs_no_field_but_a_variable_does_also_if_a_formula_has_it():
    cases = [{"name": name, "values": {"weight": 0.5, "load": load}} for name, load in (("low", 1), ("high", 2))]
    objectives = [{"name": "f", "formula": "sum(weight * drag) + wall"}]
    problem = Problem.from_dict(PROBLEM.to_dict() | {"cases": cases, "objectives": objectives})
    (remark,) = TemplateReview(problem, {"deck.inp": b"{alpha} {ply}"}).list_remarks()
    assert remark.startswith("No template has a field for wall, load;")


@pytest.mark.parametrize(
    ("field", "remark"),
    [
        ("{wall:.3f}", "too coarse for wall: 101 values across its range are written as 9"),
        ("{alpha:5.3f}", "fails the evaluation where alpha is 10.08: 10.080 is wider than 5"),
        ("{1/alpha}", "fails the evaluation where alpha is 0.0: division by zero"),
        ("{alpah}", "is no field, and stays as it is; did you mean 'alpha'?"),
    ],
)
def test_a_doubtful_field_gets_a_remark(field, remark):
    (found,) = review(f"{{alpha}} {{wall}} {{ply}} {field}").list_remarks()
    assert remark in found


@pytest.mark.parametrize(("text", "count"), [("{a} {b}\ny = {a}**2", 1), ("{b}\n{a} ^ 2", 1), ("({a})**2 + {b}**2", 0)])
def test_a_power_of_a_field_that_may_be_negative_gets_a_remark(text, count):
    variables = [{"name": "a", "lower": -1, "upper": 1}, {"name": "b", "lower": 0, "upper": 1}]
    problem = Problem.from_dict(PROBLEM.to_dict() | {"variables": variables})
    remarks = TemplateReview(problem, {"model.py": text.encode()}).list_remarks()
    assert [remark[:45] for remark in remarks] == ["{a} in model.py, line 2 is raised to a power,"] * count
