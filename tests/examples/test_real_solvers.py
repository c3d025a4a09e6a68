"""The examples that need no script, with the real CalculiX, ngspice and XFOIL."""

import math
import uuid

import pytest

from optserver.core import gate
from optserver.core.case_results import CaseCollector
from optserver.dispatch import jobs
from optserver.runs import projects
from optserver.storage import files
from optserver.transfer import examples
from optserver_worker.evaluate import evaluate_once


def solve(name, design, folder):
    """The outputs with the objectives and constraints, and the reason of a failure."""
    problem, entries = projects.ready(*projects.read_folder(examples.by_name()[name].path))
    point = problem.point({variable.name: variable.baseline for variable in problem.variables} | design)
    collector = CaseCollector(problem)
    for case in problem.case_names or [""]:
        job = jobs.job_for(problem, entries, point, lease=uuid.uuid4(), run=uuid.uuid4(), number=1, case=case)
        report = evaluate_once(job, files.read_part, folder)
        assert report.outputs, report.reason
        outputs = collector.add(b"", problem.find_case(case), report.outputs) if case else report.outputs
    return outputs | dict(zip(problem.output_names, gate.judge(problem, outputs, point).values, strict=True))


def test_calculix_gives_the_published_optimum_of_the_ten_bar_truss_its_weight_and_active_limits(tmp_path):
    areas = [30.522, 0.1, 23.2, 15.223, 0.1, 0.551, 7.457, 21.036, 21.528, 0.1]
    outputs = solve("truss", {f"area{bar}": area for bar, area in enumerate(areas, 1)}, tmp_path)
    assert outputs["weight"] == pytest.approx(5060.85, rel=1e-4)
    assert (outputs["upper_sag"], outputs["stress"]) == pytest.approx((-2, 25_000), rel=2e-3)


def test_ngspice_gives_the_coils_impedance_as_by_hand(tmp_path):
    outputs = solve("coil", {"Rwire": 47, "Lcoil": 6.8, "Cstray": 220}, tmp_path)
    omega = 2 * math.pi * 1e5
    at_peak = 1 / (1 / (47 + 6.8e-3j * omega) + 220e-12j * omega + 1 / 20e3)
    assert outputs["peak"] == pytest.approx(20 * math.log10(abs(at_peak)), abs=1e-4)
    assert outputs["impedance_error"] < 0.005**2  # the target has two decimals


def test_ngspice_leaves_only_the_noise_of_the_filters_measurements_at_scipys_least_squares(tmp_path):
    outputs = solve("filter", {"R1": 47.8, "L1": 0.02167, "C1": 1.026e-6, "R2": 740, "C2": 3.05e-7}, tmp_path)
    assert outputs["misfit"] == pytest.approx(1, abs=0.1)


def test_xfoil_solves_a_naca_2412_at_three_lifts(tmp_path):
    outputs = solve("xfoil", {"thickness": 0.12}, tmp_path)
    drags = [outputs[f"{case}.CD"] for case in ("dash", "cruise", "climb")]
    assert 0.005 < drags[0] < drags[1] < drags[2] < 0.015
    assert outputs["drag"] == pytest.approx(0.3 * drags[0] + 0.5 * drags[1] + 0.2 * drags[2])
    assert outputs["max_thickness"] == pytest.approx(0.12, abs=1e-4)
    assert outputs["dash.CM"] == pytest.approx(-0.053, abs=0.005)  # thin-airfoil theory
    assert max(outputs["cruise.cp"]["y"]) == pytest.approx(1, abs=0.02)  # the stagnation point
