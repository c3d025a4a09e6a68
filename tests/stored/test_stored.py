"""What each release stored opens, whole, in this one. `make.py` recorded the folders beside this file."""

import csv
import io
import shutil
from pathlib import Path

import pytest

from optserver.client import Client
from tests.servers import Server, optserver

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/archive.zip"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_the_first_release_is_among_them():
    assert RELEASES[0].name == "format-1"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_stored_data_folder_and_archive_open_and_their_paused_runs_resume(tmp_path, release):
    shutil.copytree(release / "data", tmp_path / "data")
    imported = optserver("import", release / "archive.zip", data=tmp_path / "data")
    assert imported.returncode == 0, imported.stderr

    with Server(tmp_path) as server, Client(server.url, server.admin_token) as client:
        runs = list(client.items("runs"))
        algorithms = [client.run(run["id"]).status()["problem"]["run"].get("algorithm", "auto") for run in runs]
        assert sorted(algorithms) == ["auto", "auto", "ga", "ga", "ipe", "ipe"]
        for run, algorithm in zip(runs, algorithms, strict=True):
            address, stored = f"runs/{run['id']}", rows_of((release / f"{algorithm}.csv").read_text())
            assert run["state"] == "paused"
            settings = client.run(run["id"]).status()["problem"]["run"]
            assert release.name != "format-1" or (settings["noisy"], settings["stall_tolerance"]) == (False, 0)
            assert rows_of(client.request("GET", f"{address}/export.csv").text) == stored
            assert [note["text"] for note in client.items(f"{address}/notes")] == [f"Paused {algorithm}"]

            client.request("POST", f"{address}/resume")
            assert client.run(run["id"]).wait()["state"] == "finished"
            rows = rows_of(client.request("GET", f"{address}/export.csv").text)
            assert len(rows) == 48
            assert [row["x"] for row in rows[: len(stored)]] == [row["x"] for row in stored]
            assert all(row["status"] == ("failed" if float(row["x"]) > 0.9 else "ok") for row in rows)
