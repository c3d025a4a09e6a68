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
from tests.making import FakeSlots, drive, write_problem
from tests.mixing import EVERYTHING, advance, write_mixed_problem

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
CURVES = [
    {"curve": "high.step", "target": [0.3, 0.1, 0.4], "sigma": 0.1},
    {"curve": "high.bode", "target": [0.7, -0.1], "sigma": 0.2},
]
# A project each: what it changes of `EVERYTHING`, and the rounds of work after which its run pauses.
MIXED = {
    "fidelities": ({}, 3),
    "pruned": ({"run": EVERYTHING["run"] | {"algorithm": "lhs", "budget": 16}}, 2),
    "plan": ({"objectives": [], "run": {"algorithm": "sobol", "budget": 6, "batch": 2, "seed": 1}}, 1),
    "manual": (
        {
            "objectives": [{"name": "misfit", "curves": CURVES}],
            "outputs": [],
            "fidelities": [],
            "solver": {"manual": True},
            "run": {"budget": 6, "batch": 3, "seed": 1},
        },
        1,
    ),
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
    for name, (keys, rounds) in MIXED.items():
        _store_mixed(out, name, EVERYTHING | keys | {"name": name}, rounds)

    connection.close()
    with closing(sqlite3.connect(data / "optserver.sqlite3")) as database:
        database.executescript("PRAGMA journal_mode=DELETE; VACUUM")
    (data / "secret-key").unlink()
    for passing in set(data.iterdir()) - {data / "files", data / "optserver.sqlite3"}:
        shutil.rmtree(passing) if passing.is_dir() else passing.unlink()


def _store_mixed(out, name, keys, rounds):
    from optserver.runs import licences, lifecycle, notes, projects
    from optserver.teams import accounts
    from optserver.transfer import archive_export, exports

    team, user = accounts.first_team(), accounts.first_user()
    licences.set_seats(team, "flow", 16, user)
    with tempfile.TemporaryDirectory() as scratch:
        project = projects.create(team, *projects.read_folder(write_mixed_problem(Path(scratch), keys)), user)
    run = advance(lifecycle.start(project, user), FakeSlots(slots=16), rounds)
    drive(run, rounds=1, slots=_Idle())
    statuses = set(run.evaluations.values_list("status", flat=True))
    assert statuses >= {"ok", "queued"} and (name != "pruned" or "pruned" in statuses), f"{name} has only {statuses}"
    notes.add(run, user, f"Paused {name}")
    lifecycle.pause(run)
    run.refresh_from_db()
    (out / f"{name}.csv").write_text("".join(exports.as_csv(run)))
    (out / f"{name}.zip").write_bytes(b"".join(archive_export.write_archive(project)))


class _Idle:
    """Takes no work, so that the run pauses with designs queued."""

    def claim_when_due(self):
        return []


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
