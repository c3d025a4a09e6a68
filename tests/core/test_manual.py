"""The manual's pages on problems and on Python stay true."""

import re
import tomllib
from pathlib import Path

import pytest

from optserver.core.cases import Case
from optserver.core.fidelities import Fidelity
from optserver.core.objectives import FittedCurve
from optserver.core.outputs import DeclaredOutput
from optserver.core.problem import Constraint, Objective, Problem
from optserver.core.resources import Resources
from optserver.core.settings import RunSettings
from optserver.core.solver import Solver
from optserver.core.variables import Variable

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def test_the_python_examples_run_and_find_the_least_area():
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page("python.md"), re.DOTALL)), names)
    assert names["best"].outputs["area"] == pytest.approx(6 * 50e3 / 200e6 / 0.3, rel=0.02)


def test_the_example_problem_is_valid():
    text = re.search(r"```toml\n(.*?)```", page("problem-file.md"), re.DOTALL)[1]
    assert Problem.from_dict(tomllib.loads(text)).name == "wing"


TABLES = [Problem, Variable, Objective, FittedCurve, Constraint, DeclaredOutput, Case, Fidelity, Solver, Resources]


@pytest.mark.parametrize("table", [*TABLES, RunSettings])
def test_every_key_is_described(table):
    described = re.findall(r"`\[*(\w+)\]*`", page("problem-file.md") + page("algorithms.md"))
    assert set(table.model_fields) <= set(described)
