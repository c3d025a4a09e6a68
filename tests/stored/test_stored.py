"""What each release stored opens, whole, in this one. `make.py` recorded the folders beside this file."""

import csv
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from optserver.client import Client
from tests.mixed_solver import solve
from tests.servers import Server, optserver

pytestmark = pytest.mark.waits

ALGORITHMS = ("auto", "ipe", "ga")
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/archive.zip"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_the_first_release_is_among_them():
    assert RELEASES[0].name == "format-1"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_stored_data_folder_and_its_archives_open_and_their_paused_runs_resume(tmp_path, release):
    shutil.copytree(release / "data", tmp_path / "data")
    for archive in release.glob("*.zip"):
        imported = optserver("import", archive, data=tmp_path / "data")
        assert imported.returncode == 0, imported.stderr
    check_paused_runs(tmp_path, release, copies=2)


def test_a_backup_of_the_first_release_is_restored_and_its_paused_runs_resume(tmp_path):
    write_backup_of_format_1(RELEASES[0] / "data", tmp_path / "backup.zip")
    restored = optserver("restore", tmp_path / "backup.zip", data=tmp_path / "data")
    assert restored.returncode == 0, restored.stderr
    check_paused_runs(tmp_path, RELEASES[0], copies=1)


def write_backup_of_format_1(data, path):
    """As that release wrote it, whatever this one writes."""
    stored = data / "optserver.sqlite3"
    with closing(sqlite3.connect(f"{stored.as_uri()}?immutable=1", uri=True)) as database:
        migrations = sorted(database.execute("SELECT app, name FROM django_migrations"))
    with zipfile.ZipFile(path, "w") as backup:
        backup.writestr(
            "optserver-backup.json", json.dumps({"format": 1, "engine": "sqlite", "migrations": migrations})
        )
        backup.write(stored, "database")
        for file in data.glob("files/*/*"):
            backup.write(file, file.relative_to(data))


def check_paused_runs(folder, release, copies):
    """Each run's note names the export that was stored with it."""
    with Server(folder) as server, Client(server.url, server.admin_token) as client:
        names, endings = [], {}
        for run in list(client.items("runs")):
            address = f"runs/{run['id']}"
            (note,) = client.items(f"{address}/notes")
            names.append(name := note["text"].removeprefix("Paused "))
            stored, problem = rows_of((release / f"{name}.csv").read_text()), client.run(run["id"]).status()["problem"]
            settings = problem["run"]
            assert run["state"] == "paused"
            assert name not in ALGORITHMS or settings.get("algorithm", "auto") == name
            assert release.name != "format-1" or (settings["noisy"], settings["stall_tolerance"]) == (False, 0)
            exported = rows_of(client.request("GET", f"{address}/export.csv").text)
            assert list(map(drop_estimates, exported)) == [drop_estimates(mark_cheap(row)) for row in stored]

            client.request("POST", f"{address}/resume")
            if problem["solver"].get("manual"):
                enter_suggestions(client, address, problem["cases"])
            assert client.run(run["id"]).wait()["state"] == "finished"
            rows = rows_of(client.request("GET", f"{address}/export.csv").text)
            designs = [row["x"] for row in rows]
            assert designs[: len(stored)] == [row["x"] for row in stored]
            assert designs == endings.setdefault(name, designs)
            costs = sum(evaluation["cost"] for evaluation in client.items(f"{address}/evaluations"))
            assert settings["budget"] - 1 < costs <= settings["budget"]
            successes = ("ok", "pruned") if settings.get("prune") else ("ok",)
            assert all(row["status"] in (("failed",) if float(row["x"]) > 0.9 else successes) for row in rows)
    assert sorted(names) == sorted(copies * [path.stem for path in release.glob("*.csv")])


def mark_cheap(row):
    """`feasible` is computed at each export, and now holds only for a result at the last fidelity."""
    return row | {"feasible": "false"} if row.get("fidelity") == "coarse" else row


def drop_estimates(row):
    """They are computed anew, and a later release may have a better model. With them the front may move."""
    is_estimated = "estimate.is_outlier" in row
    return {key: cell for key, cell in row.items() if not (is_estimated and key.startswith(("estimate.", "front")))}


def enter_suggestions(client, address, cases):
    results = []
    for waiting in client.items(f"{address}/suggestions"):
        solved = {case["name"]: solve(waiting["design"] | case["values"]) for case in cases}
        outputs = {f"{case}.{name}": value for case, own in solved.items() for name, value in (own or {}).items()}
        results.append({"id": waiting["id"]} | ({"outputs": outputs} if all(solved.values()) else {"failure": "broke"}))
    client.request("POST", f"{address}/results", json={"results": results})
