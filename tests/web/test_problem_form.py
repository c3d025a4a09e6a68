import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from optserver.core.objectives import FittedCurve, Objective
from optserver.core.problem import Constraint, Problem
from optserver.core.settings import RunSettings
from optserver.core.solver import Solver
from optserver.core.variables import Variable
from optserver.formats.variable_table import read_choices
from optserver.runs import lifecycle, steering
from optserver.runs.models import Project, Run
from optserver.teams import people
from optserver.transfer import examples
from optserver.web.forms import cells, problem_fields
from tests.making import drive
from tests.web.forms import fields_at, send, submit

AWKWARD = {
    "name": 'Flügel <b>"1"</b>',
    "description": "Two\nlines",
    "importance": {"nose, tip": 2.5},
    "variables": [
        {"name": "α", "lower": 1e-300, "upper": 0.12345678901234568, "log": True, "importance": "nose, tip"},
        {"name": "ribs", "type": "integer", "lower": -4, "upper": 2**52, "step": 2, "baseline": 6, "unit": "n"},
        {"name": "skin", "type": "choice", "choices": ["1", 2, 3.0, "a, b", "true", False], "baseline": "1"},
        {"name": "mesh", "type": "choice", "choices": ["coarse", "fine"], "baseline": "fine"},
        {"name": "fixed", "lower": 1.234, "upper": 1.234},
    ],
    "objectives": [
        {"name": "lift", "goal": "maximize"},
        {"name": "error", "curve": "cp", "target": [1, 2, 3]},
        {
            "name": "misfit",
            "unit": "n",
            "curves": [{"curve": "a", "target": [1], "sigma": 0.1}, {"curve": "b", "target": [2]}],
        },
        {"name": "lone", "curves": [{"curve": "c", "target": [3]}]},
    ],
    "constraints": [{"name": "stress", "min": 0, "max": 1e9, "unit": "Pa"}],
    "solver": {
        "command": "./mesh\n./solve \n",
        "protocol": "dakota",
        "aprepro": True,
        "files": [],
        "keep": ["0", "a, b"],
    },
    "run": {"seed": 2**63 - 1, "steady": False, "algorithm": "ipe", "neighbours": 7},
}


@pytest.fixture
def editor(client, owner):
    client.force_login(owner)
    return client


def edit_path(project):
    return reverse("project-edit", args=[project.pk])


def stored(project):
    return Project.objects.get(pk=project.pk).problem


def test_the_form_has_a_field_for_every_key_of_a_problem():
    fields = problem_fields
    sections = {
        Variable: fields.TABLES["variables"],
        Objective: fields.TABLES["objectives"],
        Constraint: fields.TABLES["constraints"],
        Solver: fields.SOLVER + fields.MORE_SOLVER,
        RunSettings: fields.START + fields.MORE_RUN,
    }
    for table, listed in sections.items():
        keys = {*table.model_fields, *(FittedCurve.model_fields if table is Objective else ())}
        # manual is a kind, curves are rows, and a run sets the rounding
        assert {field.key for field in listed} - {"kind"} == keys - {"options", "manual", "curves", "rounding"}
    assert set(Problem.model_fields) == {*(field.key for field in fields.ABOUT), *fields.TABLES, "solver", "run"}


def test_saving_an_untouched_form_changes_nothing_and_needs_no_permission(editor, make_project, team):
    for project in [make_project(**AWKWARD), *(example.add(team, None) for example in examples.by_name().values())]:
        assert submit(editor, edit_path(project)) == {"go_to": project.get_absolute_url()}
        assert stored(project) == project.problem
    assert not team.audit_log.exists()


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_comes_back_from_its_field_with_every_bit(number):
    assert float(cells.read_number(cells.show(number))) == number


@given(
    st.lists(st.text(' ,;|"[1.etruab', max_size=5) | st.integers(-9, 9) | st.floats(-9, 9) | st.booleans(), min_size=1)
)
def test_choices_come_back_from_their_field_with_their_types(choices):
    assert repr(read_choices(cells.show_choices(choices).strip())) == repr(choices)


@pytest.mark.parametrize(
    ("changes", "field", "row", "words"),
    [
        ({("variables.upper", 1): ""}, "variables.upper", 1, "required"),
        ({("variables.upper", 1): "NaN"}, "variables.upper", 1, "finite"),
        ({("variables.upper", 1): "-1"}, "variables.upper", 1, "below lower"),
        ({("variables.lower", 0): "small"}, "variables.lower", 0, "should be a number"),
        ({("variables.upper", 0): "1,500"}, "variables.upper", 0, "1500 or 1.500"),
        ({("variables.baseline", 1): "7"}, "variables.baseline", 1, "outside the bounds"),
        ({("variables.name", 1): "x1"}, "variables.name", 1, "used twice"),
        ({("variables.importance", 1): "nose"}, "variables.importance", 1, "no class 'nose'"),
        ({("variables.type", 0): "choice"}, "variables.choices", 0, "at least one"),
        ({"importance.name": ["a"], "importance.factor": ["0"]}, "importance.factor", 0, "at least"),
        ({"constraints.name": ["", "f"]}, "constraints.min", 1, "min, max or both"),
        ({"objectives.name": [""]}, "objectives", 0, "at least one"),
        ({"objectives.name": ["drag"]}, "objectives.name", 0, "rastrigin returns no 'drag'"),
        ({"solver.builtin": "airfoil"}, "solver.builtin", 0, "no variable 'x1'"),
        ({"solver.kind": "python"}, "solver.python", 0, "required"),
        ({"solver.kind": "python", "solver.python": "solve.py"}, "solver.python", 0, "module:function"),
        ({"run.budget": "0"}, "run.budget", 0, "at least 1"),
        ({"problem.name": " "}, "problem.name", 0, "required"),
    ],
)
def test_a_mistake_is_shown_once_at_its_field_and_nothing_is_saved(editor, make_project, changes, field, row, words):
    project = make_project()
    [fault] = submit(editor, edit_path(project), changes)["faults"]
    assert (fault["field"], fault["row"]) == (field, row)
    assert words in fault["message"]
    assert stored(project) == project.problem


def test_a_bad_value_in_a_hidden_field_does_not_block_saving(editor, owner, make_project):
    project = make_project(solver={"command": "solve"}, run={"algorithm": "ga", "population": 8, "niching": "sharing"})
    changes = {"run.algorithm": "auto", "run.population": "many", "objectives.name": ["f", "g"]}
    changes |= {"objectives.goal": ["minimize"] * 2}
    owner.user_permissions.add(people.code_permission())
    assert "go_to" in submit(editor, edit_path(project), changes)
    assert stored(project).run.to_dict() == {"population": 8}


def test_a_decimal_comma_is_understood(editor, make_project):
    project = make_project()
    submit(editor, edit_path(project), {("variables.upper", 0): "0,75"})
    assert stored(project).variables[0].upper == 0.75


def test_500_variables_are_saved_and_501_are_refused(editor, make_project):
    project = make_project(variables=[{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(500)])
    fields = fields_at(editor, edit_path(project))
    more = {f"variables.{key}": [*fields[f"variables.{key}"], "9"] for key in ("name", "lower", "upper")}
    assert "limit of 500" in send(editor, edit_path(project), fields | more)["faults"][0]["message"]
    fields["variables.upper"][499] = "2"
    send(editor, edit_path(project), fields)
    assert stored(project).variables[499].upper == 2


def test_a_stale_form_does_not_undo_what_somebody_else_saved(editor, make_project):
    project = make_project()
    stale = fields_at(editor, edit_path(project))
    submit(editor, edit_path(project), {("variables.upper", 0): "5"})
    assert "Somebody else" in send(editor, edit_path(project), stale)["faults"][0]["message"]
    assert stored(project).variables[0].upper == 5


@pytest.mark.parametrize(
    "change",
    [{"solver.command": "sh other.sh"}, {("variables.name", 0): "$(id)"}, {"solver.keep": "*"}],
)
def test_what_reaches_code_takes_the_permission_and_bounds_do_not(editor, owner, make_project, change):
    project = make_project(solver={"command": "sh solve.sh"})
    assert "go_to" in submit(editor, edit_path(project), {("variables.upper", 0): "5"})
    assert "permission" in submit(editor, edit_path(project), change)["faults"][0]["message"]
    owner.user_permissions.add(people.code_permission())
    assert "go_to" in submit(editor, edit_path(project), change)


@pytest.mark.parametrize(("protocol", "is_saved"), [("json", True), ("dakota", False)])
def test_a_formula_takes_no_permission_unless_its_names_reach_the_solver(editor, make_project, protocol, is_saved):
    project = make_project(solver={"command": "sh solve.sh", "protocol": protocol})
    assert "go_to" in submit(editor, edit_path(project), {"objectives.name": "e", "objectives.formula": "f / x1"})
    assert ("go_to" in submit(editor, edit_path(project), {"objectives.formula": "lift / f"})) == is_saved


def test_a_continued_run_has_the_new_bounds_and_every_old_result(editor, make_project):
    project = make_project()
    run = drive(lifecycle.start(project, None))
    changes = {("variables.lower", 0): "0.5", ("variables.upper", 0): "2"}
    answer = submit(editor, reverse("run-continue", args=[run.pk]), changes)
    continued = Run.objects.get(parent=run)
    assert answer == {"go_to": continued.get_absolute_url()}
    assert continued.problem.variables[0].bounds == (0.5, 2)
    assert continued.evaluations.filter(origin="earlier").count() == 20
    assert stored(project) == project.problem


@pytest.mark.parametrize(("choices", "baseline"), [(["7075", 7075], "7075"), (["", "-O3"], ""), ([" a", "b"], " a")])
def test_an_untouched_baseline_stays_the_choice_that_it_was(editor, make_project, choices, baseline):
    variable = {"name": "c", "type": "choice", "choices": choices, "baseline": baseline}
    project = make_project(variables=[variable], solver={"command": "solve"})
    assert "go_to" in submit(editor, edit_path(project))
    assert stored(project) == project.problem


def test_a_new_project_starts_with_a_small_budget_and_an_emptied_one_is_not_taken_for_400(editor, team):
    path = reverse("project-create", args=[team.pk])
    assert fields_at(editor, path)["run.budget"] == ["60"]
    faults = submit(editor, path, {"run.budget": ""})["faults"]
    assert {"message": "is required", "field": "run.budget", "row": 0} in faults


def test_editing_one_step_or_pattern_leaves_the_others_as_they_are(editor, owner, make_project):
    steps, patterns = ["mesh 1", "cd case\nsolve <<END\n  run\n\nEND\n"], [" nan ", r"\*ERROR 1"]
    project = make_project(solver={"steps": steps, "fail_if": patterns})
    owner.user_permissions.add(people.code_permission())
    fields = fields_at(editor, edit_path(project))
    changes = {key: fields[key][0].replace(" 1", " 2") for key in ("solver.steps", "solver.fail_if")}
    assert "go_to" in submit(editor, edit_path(project), changes)
    solver = stored(project).solver
    assert (solver.steps, solver.fail_if) == (("mesh 2", steps[1]), (" nan ", r"\*ERROR 2"))
    [fault] = submit(editor, edit_path(project), {"solver.steps": '[\r\n"mesh",'})["faults"]
    assert fault["field"] == "solver.steps" and "quotes" in fault["message"]


@given(st.lists(st.text(' \n[]"\\a#', min_size=1, max_size=5), max_size=3))
def test_lines_come_back_from_their_field_with_their_spaces_and_breaks(lines):
    assert problem_fields.LINES.read(problem_fields.LINES.show(lines).strip()) == lines


def test_a_line_break_in_a_formula_still_parts_its_words_after_a_save(editor, make_project):
    project = make_project(constraints=[{"name": "broken", "formula": "f if f > 1\nelse x1\n", "max": 0}])
    assert "go_to" in submit(editor, edit_path(project))
    assert stored(project).constraints[0].formula == "f if f > 1 else x1"


@pytest.mark.parametrize(("key", "text"), [("goal", "maximize"), ("unit", "mV")])
def test_a_later_row_of_a_fit_cannot_have_another_goal_or_unit(editor, make_project, key, text):
    curves = [{"curve": name, "target": [1, 2]} for name in "uv"]
    project = make_project(solver={"command": "solve"}, objectives=[{"name": "fit", "unit": "V", "curves": curves}])
    [fault] = submit(editor, edit_path(project), {(f"objectives.{key}", 1): text})["faults"]
    assert (fault["field"], fault["row"]) == (f"objectives.{key}", 1) and "'fit'" in fault["message"]
    assert "go_to" in submit(editor, edit_path(project), {("objectives.unit", 0): "A"})
    assert stored(project).objectives[0].unit == "A"


def test_a_table_is_continued_as_a_table_unless_another_algorithm_is_chosen(editor, make_project):
    project = make_project()
    run = drive(steering.try_design(project, {"x1": 0.5, "x2": 0.25}, None).run)
    assert "go_to" in submit(editor, reverse("run-continue", args=[run.pk]))
    continued = drive(Run.objects.get(parent=run), rounds=5)
    assert continued.problem == run.problem
    assert continued.has_ended and continued.evaluations.count() == 1
    assert 'value="table"' not in editor.get(edit_path(project)).text
