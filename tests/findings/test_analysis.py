import pytest

from optserver.core.errors import InputError
from optserver.findings import analysis, comparison
from optserver.runs import lifecycle, projects, steering
from optserver.storage import files
from tests.making import drive

TWO = {"objectives": [{"name": "f1"}, {"name": "f2", "goal": "maximize"}], "solver": {"command": "true"}}


def with_results(project, outputs, **settings):
    run = lifecycle.start(project, None, settings)
    steering.add_earlier(
        run, [steering.EarlierResult({"x1": k / 10, "x2": 0}, found) for k, found in enumerate(outputs)]
    )
    return run


@pytest.mark.parametrize("algorithm", ["ga", "ipe"])
def test_an_objective_of_one_variable_shows_it_whatever_was_declared(make_project, algorithm):
    variables = [{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(1, 7)]
    variables[0] |= {"importance": "nose"}
    variables[1] |= {"lower": 1}
    project = make_project(variables=variables, importance={"nose": 6})
    run = lifecycle.start(project, None, {"algorithm": algorithm, "budget": 70, "population": 30})
    found = analysis.importance(drive(run, lambda design: {"f": (design["x4"] - 0.3) ** 2}))
    assert found.variables == ["x1", "x3", "x4", "x5", "x6"]
    assert found.declared == pytest.approx([0.6, 0.1, 0.1, 0.1, 0.1])
    assert found.learned[0].shares[2] > 0.98
    assert bool(analysis.accuracy(run)[0].windows) == (algorithm == "ipe")


def test_an_empty_run_has_empty_answers(make_project):
    run = lifecycle.start(make_project(**TWO), None)
    assert "Too few" in analysis.importance(run).learned[1].doubt
    assert analysis.progress(run).values == []
    assert comparison.compare([run]).runs[0].front == []


def test_the_best_so_far_counts_only_feasible_results_that_were_not_excluded(make_project):
    keys = {"objectives": [{"name": "f", "goal": "maximize"}], "constraints": [{"name": "g", "max": 0}]}
    outputs = [{"f": 9, "g": 1}, {"f": 2, "g": 0}, None, {"f": 8, "g": 0}, {"f": 1, "g": 0}, {"f": 3, "g": 0}]
    run = with_results(make_project(**keys, solver={"command": "true"}), outputs)
    steering.set_excluded(run, 4, True)
    progress = analysis.progress(run)
    assert (progress.evaluations, progress.values, progress.calls) == ([2, 6], [2, 3], [0, 0])


def test_compared_runs_share_one_box_and_say_how_they_differ(make_project):
    project = make_project(**TWO)
    wide = with_results(project, [{"f1": 0, "f2": 0}, {"f1": 10, "f2": 10}], seed=1)
    knee = with_results(project, [{"f1": 1, "f2": 9}, {"f1": 5, "f2": 5}], seed=2)
    compared = comparison.compare([wide, knee])
    first, second = compared.runs
    assert first.progress.reference == second.progress.reference == [11, -1]
    assert (first.progress.values[-1], second.progress.values[-1]) == pytest.approx((21 / 121, 100 / 121))
    assert (first.front_values, second.front) == ([[0, 10], [0, 10]], [1])
    assert [(setting.name, setting.values) for setting in compared.settings if setting.differs] == [
        ("seed", ["1", "2"])
    ]


def test_runs_of_other_objectives_are_not_compared(make_project):
    with pytest.raises(InputError, match=r"objectives differ.*'minimize f'.*'minimize f1, maximize f2'"):
        comparison.compare([lifecycle.start(make_project(), None), lifecycle.start(make_project(**TWO), None)])


def test_runs_of_two_projects_with_one_name_are_told_apart(make_project):
    one, twin, unlike = (lifecycle.start(make_project(**keys), None) for keys in ({}, {}, TWO))
    names = [f"{one.project} ({run.project_id.hex[:8]}) / Run 1" for run in (one, twin)]
    assert [run.name for run in comparison.compare([one, twin]).runs] == names
    with pytest.raises(InputError, match=unlike.project_id.hex[:8]):
        comparison.compare([one, unlike])


def test_runs_in_different_units_share_no_axis(make_project):
    kg, g, plain = (
        lifecycle.start(make_project(objectives=[{"name": "f", "unit": unit}]), None) for unit in ("kg", "g", "")
    )
    with pytest.raises(InputError, match=r"their units differ.*f in kg.*in g"):
        comparison.compare([plain, kg, g])
    assert list(comparison.select_comparable([plain, kg], [g, kg, plain])) == [kg, plain]
    assert comparison.compare([kg, kg]).objectives[0]["unit"] == "kg"
    assert comparison.compare([kg, plain]).objectives[0]["unit"] == ""


def test_a_curve_objective_is_judged_by_how_far_its_curve_moves(make_project):
    variables = [{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(1, 4)]
    objectives = [{"name": "misfit", "curve": "cp", "target": [1, 0.5]}]
    project = make_project(variables=variables, objectives=objectives, solver={"command": "true"})
    run = lifecycle.start(project, None, {"budget": 80, "population": 80})
    [learned] = analysis.importance(drive(run, lambda design: {"cp": [2 * design["x1"], design["x3"]]})).learned
    assert (learned.curve, learned.shares) == ("cp", pytest.approx([0.8, 0, 0.2], abs=0.06))


def test_runs_that_aim_at_different_targets_are_told_apart(make_project):
    aims = ([{"name": "miss", "curve": "cp", "target": target}] for target in ([1, 2], [1, 3]))
    runs = [lifecycle.start(make_project(objectives=aim, solver={"command": "true"}), None) for aim in aims]
    assert [setting.name for setting in comparison.compare(runs).settings if setting.differs] == ["target of cp"]


def test_runs_of_different_scripts_are_told_apart(make_project):
    project = make_project(solver={"command": "python solve.py"})
    runs = []
    for script in (b"print(1)", b"print(22)"):
        entries = {"solve.py": files.store([script]), "mesh.txt": files.store([b"same"])}
        runs.append(lifecycle.start(projects.change_files(project, entries, None), None))
    runs.append(lifecycle.start(make_project(solver={"command": "./other"}), None))
    [script] = [setting for setting in comparison.compare(runs[:2]).settings if setting.differs]
    assert (script.name, [value[:7] for value in script.values]) == ("file solve.py", ["8 bytes", "9 bytes"])
    assert "solver command" in [setting.name for setting in comparison.compare(runs).settings if setting.differs]
