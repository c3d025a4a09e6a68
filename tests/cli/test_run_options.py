"""What `run` and `study` do before any solver starts, and what they show meanwhile."""

import pytest
from typer.testing import CliRunner

from optserver.cli.main import app
from optserver.cli.progress import RunDisplay
from optserver.runs import lifecycle, steering
from optserver.runs.models import Run
from optserver.runs.steering import EarlierResult
from tests.making import write_problem

TABLE = "x1,x2,f,specimen\n0.1,0.2,0.71,cracked\n0.3,0.2,5,whole\n"


@pytest.fixture
def command(db, tmp_path, monkeypatch):
    for name in ("run", "study"):
        monkeypatch.setattr(f"optserver.cli.{name}.open_data", lambda data: None)  # the test's database is open
    monkeypatch.setattr("optserver.cli.hosting.run_to_the_end", lambda *arguments: True)
    monkeypatch.chdir(tmp_path)
    write_problem(tmp_path, run={"algorithm": "grid", "budget": 30})
    (tmp_path / "lab.csv").write_text(TABLE)
    return lambda name, *options: CliRunner().invoke(app, [name, "problem.toml", *map(str, options)]).output


@pytest.mark.parametrize("option", ["--from", "--designs", "--results"])
def test_an_export_does_not_replace_a_table_that_the_command_reads(command, tmp_path, option):
    assert f"is also the table of {option}" in command("run", option, "lab.csv", "--export", tmp_path / "lab.csv")
    assert (tmp_path / "lab.csv").read_text() == TABLE


@pytest.mark.parametrize("name", ["run", "study"])
def test_an_export_does_not_replace_the_measurements_that_are_fitted(command, tmp_path, name):
    write_problem(tmp_path, "r = {}", objectives=[{"name": "misfit", "curve": "force", "target": "lab.csv"}])
    (tmp_path / "lab.csv").write_text(measured := "x,force\n0,0\n1,3.5\n")
    assert "is also the table of the curve force" in command(name, "--export", "lab.csv")
    assert (tmp_path / "lab.csv").read_text() == measured


def test_an_export_may_replace_the_export_that_the_run_starts_from(command):
    command("run", "--from", "lab.csv", "--export", "out.csv")
    assert "2 earlier results" in command("run", "--new", "--from", "out.csv", "--export", "out.csv")


def test_a_table_that_adds_nothing_says_which_of_its_rows_were_not_taken(command, tmp_path):
    assert "another value" not in command("run", "--from", "lab.csv") + command("run", "--from", "lab.csv")
    (tmp_path / "lab.csv").write_text(TABLE.replace("0.71", "71") + ",0.5,3,whole\n")
    said = command("run", "--from", "lab.csv")
    assert "Evaluation 1 keeps f = 0.71, though the table has another value, 71.0" in said
    assert "Left out 1 row" in said


def test_a_study_of_algorithms_gets_its_budget_whatever_the_size_of_the_files_grid(command):
    command("study", "--vary", "algorithm=lhs,sobol", "--seeds", 1, "--budget", 12)
    assert [run.problem.run.budget for run in Run.objects.all()] == [12, 12]


def test_the_best_so_far_falls_back_to_the_next_when_it_is_excluded(make_project):
    run = lifecycle.start(make_project(), None)
    steering.add_earlier(run, [EarlierResult({"x1": f / 10, "x2": 0}, {"f": f}) for f in (1, 2)])
    display = RunDisplay(run)
    steering.set_excluded(run, 1, True)
    steering.add_earlier(run, [EarlierResult({"x1": 1, "x2": 0}, {"f": 9})])
    assert display._read()[2] == "best f 2, 0 failed"
