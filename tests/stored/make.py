"""Records what this version stores, for later versions to open: python -m tests.stored.make NAME

Run it when a release changes a format. Never run it again for a name that is committed.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from optserver.cli.startup import open_data
from tests.making import drive, write_problem

ALGORITHMS = ("auto", "ipe", "ga")
SOLVER = """
def solve(p):
    if p["x"] > 0.9:
        return {"error": "mesh failed"}
    mass = p["ribs"] * {"steel": 3, "alu": 1}[p["material"]] + p["x"]
    return {"mass": mass, "stress": 1 / (p["ribs"] * p["gap"]), "cp": [p["x"], p["gap"], p["x"] * p["ribs"]]}
"""
PROBLEM = {
    "name": "stored",
    "importance": {"main": 5},
    "variables": [
        {"name": "x", "lower": 0, "upper": 1, "importance": "main", "baseline": 0.12345678901234568},
        {"name": "gap", "lower": 0.01, "upper": 1, "log": True},
        {"name": "ribs", "type": "integer", "lower": 1, "upper": 9},
        {"name": "material", "type": "choice", "choices": ["steel", "alu"]},
    ],
    "objectives": [{"name": "mass"}, {"name": "cp_error", "curve": "cp", "target": [0.5, 0.2, 2.0]}],
    "constraints": [{"name": "stress", "max": 5}],
    "solver": {"python": "solver:solve"},
    "run": {"budget": 48, "population": 10, "seed": 1},
}


def main(out):
    out.mkdir()
    data = out / "data"
    open_data(data)
    from django.db import connection

    from optserver.runs import lifecycle, notes, projects
    from optserver.teams import accounts
    from optserver.transfer import archive_export, exports

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "solver.py").write_text(SOLVER)
        problem, files = projects.read_folder(write_problem(Path(scratch), **PROBLEM))
    project, solver = projects.create(accounts.first_team(), problem, files, accounts.first_user()), {}
    exec(SOLVER, solver)
    for algorithm in ALGORITHMS:
        run = drive(lifecycle.start(project, accounts.first_user(), {"algorithm": algorithm}), solver["solve"], 4)
        drive(run, rounds=1, solve=solver["solve"], slots=_Idle())
        notes.add(run, accounts.first_user(), f"Paused {algorithm}")
        lifecycle.pause(run)
        (out / f"{algorithm}.csv").write_text("".join(exports.as_csv(run)))
    (out / "archive.zip").write_bytes(b"".join(archive_export.write_archive(project)))

    connection.close()
    with closing(sqlite3.connect(data / "optserver.sqlite3")) as database:
        database.executescript("PRAGMA journal_mode=DELETE; VACUUM")
    (data / "secret-key").unlink()
    for passing in set(data.iterdir()) - {data / "files", data / "optserver.sqlite3"}:
        shutil.rmtree(passing) if passing.is_dir() else passing.unlink()


class _Idle:
    """Takes no work, so that the run pauses with designs queued."""

    def claim(self):
        return []


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
