"""The forms behind pointing. test_tutorial_in_a_browser.py clicks through them."""

from dataclasses import replace

import pytest
from django.urls import reverse

from optserver.core.curves import CurveLabels
from optserver.core.problem import Problem
from optserver.findings import details, run_summaries
from optserver.formats.problem_file import write_toml
from optserver.runs import continuing, lifecycle, projects, steering
from optserver.runs.models import Project
from optserver.storage import files
from optserver.teams import people
from optserver.web.forms import deck, pointed_outputs, problem_showing
from tests.making import drive, problem_dict
from tests.web.forms import send, submit

JSON = {"Accept": "application/json"}
RULE = {"name": "f", "file": "out.txt", "column": "f", "where": {"node id": "tip"}, "tail": 3}
SOLVER = {"steps": ["mesh", "solve"], "fail_if": [r"\*ERROR"], "delimiters": ["<<", ">>"]}


@pytest.fixture
def coder(client, owner):
    owner.user_permissions.add(people.code_permission())
    client.force_login(owner)
    return client


def post(client, route, key, section, rows, **fields):
    names = {name for row in rows for name in row}
    fields |= {f"{section}.{name}": [row.get(name, "") for row in rows] for name in names}
    return client.post(reverse(route, args=[key]), fields, headers=JSON).json()


def test_more_numbers_of_a_template_become_variables_and_are_tried(coder, make_project):
    project = make_project(solver={"command": "solve\n  --fast", "templates": ["a.inp"]})
    projects.change_files(project, {"a.inp": files.store([b"{x1} {x2} 40 80"], True)}, None)
    marks = [
        {"path": "a.inp", "start": 10, "end": 12, "name": "n", "lower": "1", "upper": "30", "type": "integer"},
        {"path": "a.inp", "start": 13, "end": 15, "name": "n"},
    ]
    fields = {"commands": "solve\r\n  --fast", "version": deck.compute_version(project)}
    (fault,) = post(coder, "project-deck", project.pk, "marks", marks, **fields)["faults"]
    assert "40" in fault["message"] and not project.runs.exists()

    marks[0]["upper"] = "99"
    assert "go_to" in post(coder, "project-deck", project.pk, "marks", marks, **fields)
    project = Project.objects.get(pk=project.pk)
    entries = files.manifest(project.files)
    assert (files.read(entries, "a.inp"), entries["a.inp"].executable) == (b"{x1} {x2} {n} {2*n}", True)
    assert project.problem.solver.command == "solve\n  --fast"
    assert project.runs.get().is_trial
    assert "Somebody else" in str(post(coder, "project-deck", project.pk, "marks", marks, **fields))


def test_a_number_marked_with_a_known_variable_takes_no_ratio_from_an_edited_baseline(coder, make_project):
    variables = [{"name": "r", "lower": 1, "upper": 9, "baseline": 5}]
    project = make_project(variables=variables, solver={"command": "solve", "templates": ["a.inp"]})
    projects.change_files(project, {"a.inp": files.store([b"r={r} d=5 h=10"])}, None)
    marks = [{"path": "a.inp", "start": start, "end": end, "name": "r"} for start, end in ((8, 9), (12, 14))]
    fields = {"commands": "solve", "version": deck.compute_version(project)}
    (fault,) = post(coder, "project-deck", project.pk, "marks", marks, **fields)["faults"]
    assert (fault["field"], fault["row"]) == ("marks.reference", 0)

    marks[0]["reference"] = "2.5"
    assert "go_to" in post(coder, "project-deck", project.pk, "marks", marks, **fields)
    assert files.read(files.manifest(Project.objects.get(pk=project.pk).files), "a.inp") == b"r={r} d={2*r} h={4*r}"


def test_uploading_the_folder_again_does_not_put_the_plain_deck_in_place_of_its_template(coder, make_project):
    project = make_project(solver={"command": "solve", "templates": ["a.inp"]})
    projects.change_files(project, {"a.inp": files.store([b"{x1} {x2}"])}, None)
    path = reverse("file-upload", args=[project.pk])
    assert "a.inp is a template" in str(send(coder, path, {}, {"a.inp": b"1 2", "mesh.inp": b"3"}))
    assert Project.objects.get(pk=project.pk).files == project.files
    assert "go_to" in send(coder, path, {}, {"a.inp": b"{x2} {x1}", "mesh.inp": b"3"})


def test_a_variable_is_not_renamed_or_removed_while_a_template_has_its_field(coder, make_project):
    project = make_project(solver={"command": "solve", "templates": ["a.inp"]})
    projects.change_files(project, {"a.inp": files.store([b"{x1}\n{2*x2:8.3f}"])}, None)
    path, (first, second) = reverse("file-upload", args=[project.pk]), project.problem.variables
    for variables in ([first], [first, second.replace(name="wall")]):
        changed = {"problem.toml": write_toml(project.problem.replace(variables=variables)).encode()}
        assert "{2*x2:8.3f} in a.inp, line 2 would no longer be filled in" in str(send(coder, path, {}, changed))
    assert Project.objects.get(pk=project.pk).problem == project.problem
    assert "go_to" in send(coder, path, {}, changed | {"a.inp": b"{x1} {wall}"})


def test_other_delimiters_give_braces_back_to_the_solver_once_the_fields_have_them(coder, make_project):
    project = make_project(solver={"command": "solve", "templates": ["a.cir"]})
    for text, is_saved in ((b".param x1=<<x1>> x2={x2}", False), (b".param x1=<<x1>> x2=<<x2>>", True)):
        projects.change_files(project, {"a.cir": files.store([text + b"\nR1 a b {2*x1}"])}, None)
        answer = submit(coder, reverse("project-edit", args=[project.pk]), {"solver.delimiters": "<< >>"})
        assert "go_to" in answer if is_saved else "{x2} in a.cir, line 1 would no longer" in answer["error"]


def test_a_projects_page_points_out_a_variable_that_is_in_no_template(coder, make_project):
    project = make_project(solver={"command": "solve", "templates": ["a.inp"]})
    for text, is_missing in ((b"{x1} 2", True), (b"{x1} {x2}", False)):
        projects.change_files(project, {"a.inp": files.store([text])}, None)
        assert ("No template has a field for x2" in coder.get(project.get_absolute_url()).text) == is_missing


@pytest.mark.parametrize("marked", ["a.cir", "parts.inc"])
def test_a_later_variable_does_not_take_over_the_solvers_own_braces(coder, make_project, marked):
    project = make_project(solver={"command": "ngspice -b a.cir", "templates": ["a.cir"]})
    texts = {"a.cir": b".param c=10n\nR1 a b {x1}\nR2 a b {x2}\nC1 b 0 {c}\n", "parts.inc": b".param c=10n\n"}
    projects.change_files(project, {path: files.store([text]) for path, text in texts.items()}, None)
    marks = [{"path": marked, "start": 9, "end": 11, "name": "c", "lower": "5", "upper": "15"}]
    fields = {"commands": "ngspice -b a.cir", "version": deck.compute_version(project)}
    (fault,) = post(coder, "project-deck", project.pk, "marks", marks, **fields)["faults"]
    assert fault["field"] == "marks.name" and "{c} in a.cir, line 4" in fault["message"]

    marks[0]["name"] = "c_in_nF"
    assert "go_to" in post(coder, "project-deck", project.pk, "marks", marks, **fields)


def test_saving_outputs_keeps_what_no_card_shows_and_marks_a_bad_rule(coder, make_project):
    constraints = [{"name": "g", "max": 1, "tolerance": 0.1}, {"name": "sum", "formula": "x1 + x2", "max": 1}]
    project = make_project(solver=SOLVER, outputs=[{"name": "g", "after": "g ="}], constraints=constraints)
    cards = [{"name": "g", "rule": 'after = "g:"', "max": "2"}, {"name": "h", "rule": "colum = 2", "goal": "maximize"}]
    version = problem_showing.version(project.problem)
    (fault,) = post(coder, "project-outputs", project.pk, "outputs", cards, version=version)["faults"]
    assert (fault["field"], fault["row"]) == ("outputs.rule", 1) and "did you mean 'column'" in fault["message"]

    cards[1]["rule"] = "column = 2"
    post(coder, "project-outputs", project.pk, "outputs", cards, version=version)
    saved = Project.objects.get(pk=project.pk).problem.to_dict()
    assert saved["objectives"] == [{"name": "f"}, {"name": "h", "goal": "maximize"}]
    assert saved["constraints"] == [{"name": "g", "max": 2, "tolerance": 0.1}, constraints[1]]
    assert saved["outputs"] == [{"name": "g", "after": "g:"}, {"name": "h", "column": 2}]


def test_pointing_at_an_output_keeps_the_goal_and_the_limits_that_it_already_has():
    aims = {"objectives": [{"name": "f", "goal": "maximize", "unit": "N"}], "constraints": [{"name": "g", "max": 1.0}]}
    base = Problem.from_dict(problem_dict(solver=SOLVER, **aims))
    cards = [pointed_outputs.OutputCard(name=name, rule=f'after = "{name} ="') for name in "fg"]
    saved = pointed_outputs.apply_cards(base, cards)
    assert (saved.objectives, saved.constraints) == (base.objectives, base.constraints)


def test_saving_outputs_changes_only_what_was_typed():
    outputs = [{"name": "g", "after": "g ="}, {"name": "u", "x": 1, "y": 2}, {"name": "w", "x": 1, "y": 3}]
    objectives = [
        {"name": "unlike", "goal": "maximize", "curve": "w", "target": "a.csv"},
        *({"name": name, "curve": "u", "target": f"{name}.csv"} for name in ("hot", "cold")),
    ]
    constraints = [{"name": "g", "max": 1, "margin": 0.1}]
    base = Problem.from_dict(
        problem_dict(solver=SOLVER, outputs=outputs, objectives=objectives, constraints=constraints)
    )
    first, *others = pointed_outputs.show_cards(base)
    assert pointed_outputs.apply_cards(base, [first, *others]) == base
    renamed = pointed_outputs.apply_cards(base, [replace(first, name="gap"), *others])
    assert renamed.to_dict()["constraints"] == [{"name": "gap", "max": 1, "margin": 0.1}]


def test_an_output_that_has_only_a_name_so_far_is_previewed_with_what_it_lacks(coder, make_project):
    project = make_project(solver=SOLVER)
    steering.try_design(project, {"x1": 0.5, "x2": 0.25}, None)
    cards = [{"name": "mass"}, {"name": "sum", "formula": "x1 + x2"}]
    lacking, computed = post(coder, "outputs-preview", project.pk, "outputs", cards)["readings"]
    assert "or give a formula" in str(lacking) and "0.75" in str(computed)
    assert coder.get(reverse("outputs-sample", args=[project.pk], query={"trial": "nan"})).status_code == 400


@pytest.mark.parametrize(
    ("given", "outputs", "is_refused"),
    [
        (b"alpha CD\n3 0.6\n", [], True),
        (b"alpha CD\n3 0.6\n", [{"name": "f", "file": "polar.txt", "column": "CD"}], False),
        (b"alpha CD\n3 0.6\n4 0.7\n", [], False),
        (b"alpha CD\n2 0.5\n", [], False),
        (b"", [], False),
    ],
)
def test_no_rule_is_suggested_in_a_file_that_holds_rows_of_an_old_result(
    coder, make_project, given, outputs, is_refused
):
    project = make_project(solver=SOLVER, outputs=outputs)
    projects.change_files(project, {"polar.txt": files.store([given])}, None)
    trial = steering.try_design(project, {"x1": 0.5, "x2": 0.25}, None)
    trial.attempts.create(state="ok", kept=files.as_stored({"polar.txt": files.store([b"alpha CD\n3 0.6\n4 0.7\n"])}))
    path = reverse("outputs-suggestion", args=[project.pk], query={"path": "polar.txt", "line": 2, "character": 4})
    answer = coder.get(path, headers=JSON).json()
    assert "added to the project's polar.txt" in answer.get("error", "") if is_refused else answer["choices"]


def test_the_unit_of_an_output_shows_wherever_its_value_does(coder, make_project):
    outputs = [{"name": "mass", "formula": "2 * f", "unit": "kg"}, {"name": "cost", "formula": "f + 1", "unit": "EUR"}]
    project = make_project(outputs=outputs, objectives=[{"name": "mass"}], run={"algorithm": "lhs", "budget": 3})
    run = drive(lifecycle.start(project, None))
    data = coder.get(run.get_absolute_url()).context["page"]
    assert data["columns"][0]["unit"] == "kg" and ("cost", "EUR") in data["units"]
    evaluation = coder.get(run.get_absolute_url() + "evaluations/1/")
    assert evaluation.context["sheet"].outputs[0].unit == "kg" and " EUR</td>" in evaluation.text
    assert run_summaries.of(run).best[0][2] == "kg"


def test_a_curve_is_labelled_by_its_rule_and_its_unit(make_project):
    curves = [{"curve": "u", "target": {"x": [1, 2], "y": [3, 4]}, "sigma": 0.1}]
    outputs = [{"name": "u", "x": "time", "y": 2, "unit": "V"}, {"name": "w", "x": 1, "y": 2}]
    problem = make_project(solver=SOLVER, outputs=outputs, objectives=[{"name": "misfit", "curves": curves}]).problem
    assert details.label_curves(problem) == {"u": CurveLabels("time", "V", is_measured=True)}


def test_curves_that_have_a_sigma_are_fitted_together(coder, make_project):
    project = make_project(solver=SOLVER)
    projects.change_files(project, {"a.csv": files.store([b"x,y\n1,2.5\n2,3.5\n"])}, None)
    cards = [{"name": name, "rule": "x = 1, y = 2", "target": "a.csv", "sigma": "0.5"} for name in "uvw"]
    cards[1]["sigma"], cards[2]["sigma"] = "", "-1"
    version = problem_showing.version(project.problem)
    (fault,) = post(coder, "project-outputs", project.pk, "outputs", cards, version=version)["faults"]
    assert (fault["field"], fault["row"]) == ("outputs.sigma", 2)

    cards[2]["sigma"] = "0.5"
    assert post(coder, "project-outputs", project.pk, "outputs", cards, version=version).get("faults") is None
    assert Project.objects.get(pk=project.pk).problem.to_dict()["objectives"][1:] == [
        {"name": "misfit", "curves": [{"curve": name, "target": "a.csv", "sigma": 0.5} for name in "uw"]},
        {"name": "v_error", "curve": "v", "target": "a.csv"},
    ]


def test_without_the_permission_one_may_write_formulas_but_not_rules(client, owner, make_project):
    outputs = [RULE, {"name": "g", "pattern": r"g = (\S+)"}, {"name": "twice", "formula": "2 * f"}]
    project = make_project(solver=SOLVER, outputs=outputs)
    client.force_login(owner)
    path = reverse("project-edit", args=[project.pk])
    assert "go_to" in submit(client, path)
    assert Project.objects.get(pk=project.pk).problem == project.problem
    assert "go_to" in submit(client, path, {("outputs.formula", 2): "f / g"})
    for change in (
        {("outputs.rule", 0): 'file = "secret", column = 1'},
        {"solver.fail_if": "x"},
        {"solver.steps": "sh"},
    ):
        assert "permission" in str(submit(client, path, change))


def test_a_continued_run_does_not_keep_a_value_whose_rule_has_changed(make_project):
    run = drive(lifecycle.start(make_project(solver=SOLVER, outputs=[RULE]), None))
    same = Problem.from_dict(run.problem.to_dict() | {"outputs": [RULE | {"unit": "N"}]})
    assert continuing.continue_as_new(run, same, None).evaluations.count() == run.evaluations.count()
    with pytest.raises(ValueError, match="cannot be carried over"):
        continuing.continue_as_new(run, same.replace(outputs=[RULE | {"column": "g"}]), None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"command": "cd case\nsolve <<END\n  run 1\n\nEND"}, {"command": "cd case\nsolve <<END\n  run 2\n\nEND"}),
        ({"steps": ["mesh 1", "cd case\nsolve"]}, {"steps": ["mesh 2", "cd case\nsolve"]}),
    ],
)
def test_editing_the_commands_of_a_deck_splits_none_that_has_several_lines(coder, make_project, before, after):
    project = make_project(solver=before)
    typed = deck.show_commands(project.problem).replace("1", "2").replace("\n", "\r\n")
    post(coder, "project-deck", project.pk, "marks", [], commands=typed, version=deck.compute_version(project))
    assert Project.objects.get(pk=project.pk).problem.solver.to_dict() == after


def test_a_renamed_curve_stays_in_the_objective_that_fits_it():
    outputs = [{"name": name, "x": 1, "y": 2} for name in "uvwz"]
    objectives = [
        {"name": "fit", "curves": [{"curve": name, "target": "a.csv"} for name in "uv"]},
        {"name": "unlike", "goal": "maximize", "curve": "w", "target": "a.csv"},
        {"name": "z_error", "curve": "z", "target": "a.csv"},
    ]
    base = Problem.from_dict(problem_dict(solver=SOLVER, outputs=outputs, objectives=objectives))
    cards = [replace(card, name=f"{card.name}2") for card in pointed_outputs.show_cards(base)]
    assert [(o.name, o.goal, o.curve_names) for o in pointed_outputs.apply_cards(base, cards).objectives] == [
        ("fit", "minimize", ["u2", "v2"]),
        ("unlike", "maximize", ["w2"]),
        ("z2_error", "minimize", ["z2"]),
    ]


@pytest.mark.parametrize("is_removed", [True, False])
def test_a_fit_keeps_the_curves_that_no_card_shows_when_it_loses_the_others(is_removed):
    outputs = [{"name": name, "x": 1, "y": 2} for name in "uv"]
    curves = [{"curve": "u", "target": "a.csv"}, {"curve": "v", "target": {"x": [1, 2], "y": [3, 4]}, "sigma": 0.1}]
    objectives = [{"name": "fit", "unit": "V", "curves": curves}, {"name": "f"}]
    base = Problem.from_dict(problem_dict(solver=SOLVER, outputs=outputs, objectives=objectives))
    u, v = pointed_outputs.show_cards(base)
    saved = pointed_outputs.apply_cards(base, [v] if is_removed else [replace(u, target=""), v])
    assert saved.to_dict()["objectives"] == [objectives[0] | {"curves": curves[1:]}, objectives[1]]


def test_a_fit_that_gets_a_sigma_keeps_its_name_and_its_unit_and_takes_in_new_curves():
    outputs = [{"name": name, "x": 1, "y": 2} for name in "uv"]
    objectives = [{"name": "gap", "unit": "V", "curve": "u", "target": "a.csv"}]
    base = Problem.from_dict(problem_dict(solver=SOLVER, outputs=outputs, objectives=objectives))
    cards = [replace(card, target="a.csv", sigma="0.5") for card in pointed_outputs.show_cards(base)]
    assert pointed_outputs.apply_cards(base, cards).to_dict()["objectives"] == [
        {"name": "gap", "unit": "V", "curves": [{"curve": name, "target": "a.csv", "sigma": 0.5} for name in "uv"]}
    ]


def test_a_new_curve_joins_a_fit_of_which_no_card_shows_a_curve():
    curves = [{"curve": name, "target": "a.csv", "sigma": 0.5} for name in "uv"]
    base = Problem.from_dict(problem_dict(solver=SOLVER, objectives=[{"name": "fit", "curves": curves[1:]}]))
    card = pointed_outputs.OutputCard(name="u", rule="x = 1, y = 2", target="a.csv", sigma="0.5")
    assert pointed_outputs.apply_cards(base, [card]).to_dict()["objectives"] == [{"name": "fit", "curves": curves}]


@pytest.mark.parametrize("change", [{"name": "w"}, {"sigma": "0.5"}])
@pytest.mark.parametrize("limit", [{"name": "u_error"}, {"name": "twice", "formula": "2 * u_error"}])
def test_a_fit_that_a_constraint_uses_keeps_its_name(limit, change):
    keys = {"outputs": [{"name": "u", "x": 1, "y": 2}], "constraints": [limit | {"max": 1}]}
    objectives = [{"name": "u_error", "curve": "u", "target": "a.csv"}]
    base = Problem.from_dict(problem_dict(solver=SOLVER, objectives=objectives, **keys))
    (card,) = pointed_outputs.show_cards(base)
    assert [o.name for o in pointed_outputs.apply_cards(base, [replace(card, **change)]).objectives] == ["u_error"]


def test_a_renamed_output_has_its_new_name_in_all_that_uses_it():
    def describe(drag, in_formula, curve):
        keys = {
            "cases": [{"name": "hot"}, {"name": "cold"}],
            "outputs": [
                {"name": drag, "after": "CD ="},
                {"name": curve, "x": 1, "y": 2},
                {"name": "twice", "formula": f"2*{in_formula} + max_CD"},
            ],
            "objectives": [
                {"name": f"hot.{drag}"},
                {"name": "fit", "curves": [{"curve": f"hot.{curve}", "target": "a.csv"}]},
                {"name": "gap", "curve": f"cold.{curve}", "target": [1, 2]},
            ],
            "constraints": [
                {"name": drag, "max": 1},
                {"name": "peak", "formula": f"max({in_formula}) + max(cold.{curve})", "max": 2},
            ],
        }
        return Problem.from_dict(problem_dict(solver=SOLVER, **keys))

    base = describe("CD", "CD", "u")
    drag, curve, twice = pointed_outputs.show_cards(base)
    cards = [replace(drag, name="all drag"), replace(curve, name="v"), twice]
    assert pointed_outputs.apply_cards(base, cards) == describe("all drag", "`all drag`", "v")


def test_formulas_keep_a_name_that_another_output_takes_over():
    outputs = [{"name": "lift", "column": 1}, {"name": "drag", "column": 2}]
    objectives = [{"name": "ratio", "formula": "lift / drag"}]
    base = Problem.from_dict(problem_dict(solver=SOLVER, outputs=outputs, objectives=objectives))
    first, second = pointed_outputs.show_cards(base)
    saved = pointed_outputs.apply_cards(base, [replace(first, name="drag"), replace(second, name="lift")])
    assert saved.objectives == base.objectives


def test_the_preview_of_a_formula_follows_a_renamed_output(coder, make_project):
    project = make_project(solver=SOLVER)
    steering.try_design(project, {"x1": 0.5, "x2": 0.25}, None)
    cards = [{"name": "total", "saved_name": "s", "formula": "x1 + x2"}, {"name": "twice", "formula": "2 * s"}]
    assert post(coder, "outputs-preview", project.pk, "outputs", cards)["readings"][1]["number"] == 1.5
