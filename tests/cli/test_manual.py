import csv

import pytest
from typer.testing import CliRunner

from optserver.cli.main import app
from tests.laboratory import REACTION, measure_yield
from tests.making import write_problem


@pytest.fixture
def run(db, tmp_path, monkeypatch):
    monkeypatch.setattr("optserver.cli.run.open_data", lambda data: None)  # the test's database is open
    problem = write_problem(tmp_path, **REACTION | {"run": {"budget": 6}})
    return lambda *options: CliRunner().invoke(app, ["run", str(problem), *map(str, options)])


def fill_in(path):
    with path.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[3] = measure_yield({"temperature": float(row[1]), "catalyst": row[2]})
    with path.open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return [row[3] for row in rows]


def test_each_command_takes_a_sheet_and_writes_the_next_until_the_budget_is_used(run, tmp_path):
    first, second = tmp_path / "1.csv", tmp_path / "2.csv"
    assert "no run to go on with" in run("--results", first).output
    assert "Designs that wait for a result: 4" in run().output
    assert run("--sheet", first).exit_code == 0
    measured = fill_in(first)
    assert "may hold results" in run("--sheet", first).output
    assert run("--results", first, "--sheet", second).exit_code == 0
    measured += fill_in(second)
    last = run("--results", second)
    assert (last.exit_code, len(measured)) == (0, 6)
    assert "Finished: 6 ok" in last.output and str(max(measured)) in last.output
