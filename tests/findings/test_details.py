import io
import json
import zipfile

import pytest

from optserver.core.problem import Problem
from optserver.findings import details
from optserver.runs import lifecycle, projects, steering
from optserver.storage import files
from tests.making import problem_dict

DESIGN = {"x1": 0.12345678901234568, "x2": 1.0}


def input_of(team, **solver):
    problem = Problem.from_dict(problem_dict(solver={"command": "./solve"} | solver))
    entries = {"case/mesh.in": files.store([b"radius = {x1}\n"]), "secret.dat": files.store([b"licence"])}
    run = lifecycle.start(projects.create(team, problem, entries, None), None)
    return details.solver_input(run, steering.add_design(run, DESIGN))


def test_the_json_input_keeps_every_bit(team):
    name, content = input_of(team)
    assert (name, json.loads(content)) == ("params.json", DESIGN)


@pytest.mark.parametrize(("protocol", "name"), [("dakota", "params.in"), ("easy", "task.dat")])
def test_the_input_is_in_the_solvers_own_protocol(team, protocol, name):
    found, content = input_of(team, protocol=protocol)
    tokens = content.decode().split()
    assert (found, tokens[0]) == (name, "2")
    assert float(tokens[2 if protocol == "dakota" else 1]) == DESIGN["x1"]


def test_templates_come_filled_in_and_other_files_stay_behind(team):
    archive = zipfile.ZipFile(io.BytesIO(input_of(team, templates=["case/mesh.in"])[1]))
    assert archive.namelist() == ["params.json", "case/mesh.in"]
    assert archive.read("case/mesh.in") == b"radius = 0.12345678901234568\n"


def test_what_is_no_curve_is_shown_as_it_came():
    outputs = {
        "f": 1.0,
        "cp": [1, 2],
        "bad": [1, "nan"],
        "lift": 0.5,
        "mesh": {"cells": 3},
        "shape": {"x": [0], "y": [1]},
    }
    found = details.returned(Problem.from_dict(problem_dict()), outputs)
    assert list(found.curves) == ["shape", "cp"]
    assert found.others == {"bad": '[1, "nan"]', "lift": 0.5, "mesh": '{"cells": 3}'}
