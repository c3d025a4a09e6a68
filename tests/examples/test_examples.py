import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import optserver_examples
from optserver import Problem, minimize
from optserver.core.gate import judge
from optserver.formats.archive import ArchiveReader, EvaluationRecord, member
from optserver.transfer.archive_import import read_archive
from optserver_examples.two_point.mesh import MeshError, o_grid, su2_text
from optserver_examples.two_point.rans import FlowError, OperatingPoint, solve_flow
from optserver_worker.solvers import builtin, check
from optserver_worker.solvers.geometry import bezier_airfoil
from tests.servers import optserver

EXAMPLES = Path(optserver_examples.__file__).parent


def load(example):
    return Problem.load(EXAMPLES / example / "problem.toml")


def baseline(example):
    return {variable.name: variable.baseline for variable in load(example).variables}


def run_script(example, design, folder, **env):
    (folder / "params.json").write_text(json.dumps(design))
    subprocess.run(
        [sys.executable, "-B", EXAMPLES / example / "solve.py"], cwd=folder, env=os.environ | env, check=True
    )
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("example", sorted(path.parent.name for path in EXAMPLES.glob("*/problem.toml")))
def test_an_example_is_valid_and_describes_itself(example):
    problem = load(example)
    assert problem.name != "problem"
    assert problem.description
    if solver := problem.solver.builtin:
        names = [variable.name for variable in problem.variables]
        check(solver, problem.solver.options, names)
        midpoint = {v.name: (v.lower + v.upper) / 2 for v in problem.variables}
        assert judge(problem, builtin(solver, problem.solver.options)(midpoint)).reason == ""


def test_naca_4412_is_found_from_its_pressure():
    problem = load("naca4412")
    solve = builtin("airfoil", problem.solver.options)
    start = judge(problem, solve(baseline("naca4412"))).values[0]
    best = minimize(solve, problem, seed=1, budget=80).front()[0].outputs
    assert best["cp_error"] < start / 100
    assert best["thickness"] == pytest.approx(0.12, abs=0.003)


def test_the_beam_bends_as_by_hand_and_fails_with_a_reason(tmp_path):
    rectangle = {"height": 100, "width": 12, "web": 12, "flange": 10, "material": "steel"}  # I = 1e6 mm⁴
    outputs = run_script("beam", rectangle, tmp_path)
    assert [outputs[name] for name in ("mass", "deflection", "stress")] == pytest.approx([18.84, 152.381, 1200])
    assert run_script("beam", rectangle | {"height": 400, "web": 2}, tmp_path) == {"error": "the web buckles"}


def test_the_low_drag_baseline_is_feasible():
    outputs = runpy.run_path(EXAMPLES / "low_drag/solve.py")["solve"](baseline("low_drag"))
    assert 0.004 < outputs["drag"] < 0.008
    assert all(outputs[constraint.name] > constraint.min for constraint in load("low_drag").constraints)


def test_su2_solves_the_two_point_baseline(tmp_path):
    done = optserver("check", EXAMPLES / "two_point/problem.toml", data=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    outputs = dict(words for line in done.stdout.splitlines() if len(words := line.split()) == 2)
    # Ladson measured 1.136 on a NACA 0012 at 10.8° (Mach 0.15, Re 6e6, between his points at 10.12° and 11.13°).
    assert float(outputs["cl_high_lift"]) == pytest.approx(1.136, rel=0.03)
    with (EXAMPLES / "two_point/finished.zip").open("rb") as file:
        shipped, _ = next(ArchiveReader(file).records(EvaluationRecord, member(1, "evaluations.jsonl")))
    errors = [float(outputs[name]) for name in ("high_lift_error", "transonic_error")]
    assert errors == pytest.approx(shipped.values, rel=0.01), "the finished runs are no longer this solver's"


def test_the_finished_runs_import_and_have_the_examples_targets(team):
    with (EXAMPLES / "two_point/finished.zip").open("rb") as file:
        project = read_archive(file, team, None)
    runs = list(project.runs.order_by("number"))
    assert [(run.state, run.evaluations.count()) for run in runs] == [("finished", n) for n in (1000, 400, 200)]
    assert all(run.problem.objectives == load("two_point").objectives for run in runs)


def test_an_unconverged_flow_fails_although_su2_exits_with_0(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    mesh = su2_text(o_grid(bezier_airfoil(baseline("two_point")).contour(20), 20))
    with pytest.raises(FlowError, match=r"not converged at Mach 0\.2"):
        solve_flow(mesh, OperatingPoint(0.2, 5e6, 10.8), tmp_path, iterations=5)


def test_an_old_su2_is_refused_by_its_version(tmp_path):
    (tmp_path / "SU2_CFD").write_text("""#!/bin/sh\necho 'SU2 v7.5.1 "Blackbird", The Open-Source CFD Code'""")
    (tmp_path / "SU2_CFD").chmod(0o755)
    assert (
        "SU2 v7.5 is too old"
        in run_script("two_point", baseline("two_point"), tmp_path, SU2_RUN=str(tmp_path))["error"]
    )


def test_without_su2_the_example_says_what_to_install(tmp_path):
    outputs = run_script("two_point", baseline("two_point"), tmp_path, PATH=str(tmp_path), SU2_RUN="")
    assert "python -m optserver_examples.two_point.install_su2" in outputs["error"]


def test_without_an_installer_the_setup_says_where_to_get_one(tmp_path):
    command = [sys.executable, "-m", "optserver_examples.two_point.install_su2", tmp_path / "su2"]
    done = subprocess.run(command, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "install micromamba" in done.stderr


def test_a_mesh_with_folded_cells_is_refused():
    contour = bezier_airfoil(baseline("two_point")).contour(40)
    assert np.abs(o_grid(contour, 36)[-1]).min() > 45
    contour[[20, 21]] = contour[[21, 20]]
    with pytest.raises(MeshError, match="bad mesh"):
        o_grid(contour, 36)
