import csv
import json
import subprocess

import pytest

from optserver.formats.archive import ArchiveReader
from optserver.storage import read_only
from tests.making import write_problem
from tests.servers import COMMAND, environment, optserver, wait_for
from tests.services import Postgres
from tests.transfer.test_archive import edited, replacing

pytestmark = pytest.mark.waits

GA = {"algorithm": "ga", "budget": 8, "population": 4, "seed": 1}


def succeed(*arguments, **options):
    done = optserver(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refuse(*arguments, **options):
    done = optserver(*arguments, **options)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_earlier_results_are_imported_once_and_travel_with_the_project(tmp_path):
    problem = write_problem(tmp_path / "case", "r = {'f': p['x1'] + p['x2']}", run=GA)
    table, out, here, there = problem.parent / "old.csv", tmp_path / "out.csv", tmp_path / "here", tmp_path / "there"
    table.write_text("X2;x1;cost\n0,5;0,25;-1\n0,1;0,9;diverged\n")
    command = ["run", problem, "--workers", 1, "--from", table, "--export", out]
    assert "old.csv: has no column for f. Unused columns: cost" in refuse(*command, data=here)

    assert "2 earlier results (1 failed)" in succeed(*command, "--column", "f=cost", data=here)
    first = rows(out)
    assert [(row["x1"], row["f"], row["front"]) for row in first[:2]] == [
        ("0.25", "-1.0", "true"),
        ("0.9", "", "false"),
    ]
    assert len(first) == 2 + 8
    assert "already has all 2" in succeed(*command, "--column", "f=cost", data=here)
    assert rows(out) == first

    succeed("export", problem, tmp_path / "project.zip", data=here)
    succeed("import", tmp_path / "project.zip", data=there)
    succeed("export", "test", tmp_path / "again.csv", data=there)
    assert (tmp_path / "again.csv").read_bytes() == out.read_bytes()


def test_a_backup_without_database_url_takes_no_stray_database_for_the_servers(tmp_path):
    data, backup, server = tmp_path / "data", tmp_path / "backup.zip", {"DATABASE_URL": f"sqlite:///{tmp_path}/real"}
    succeed("reset-password", data=data, env=server)
    succeed("reset-password", data=data)  # a slip, which makes a second database
    succeed("backup", backup, data=data, env=server)
    good = backup.read_bytes()
    assert "set DATABASE_URL" in refuse("backup", backup, data=data)
    assert backup.read_bytes() == good
    assert (read_only.copy_for_reading(data) / "databases" / "sqlite-real").exists()
    (data / "databases" / "sqlite-real").unlink()
    succeed("backup", backup, data=data)


@pytest.fixture(params=["sqlite", "postgresql"])
def databases(request):
    """The environments of an old and a new server."""
    if request.param == "sqlite":
        yield {}, {}
    else:
        with Postgres() as postgres:
            yield [{"DATABASE_URL": postgres.new_database(name)} for name in ("old", "new")]


def test_a_backup_taken_in_mid_run_is_restored_and_the_run_goes_on(tmp_path, databases):
    calls, go, backup = tmp_path / "calls", tmp_path / "go", tmp_path / "backup.zip"
    script = f"""
        print(file=open({str(calls)!r}, "a"), flush=True)
        while os.path.getsize({str(calls)!r}) > 5 and not os.path.exists({str(go)!r}):
            time.sleep(0.02)
        r = {{"f": p["x1"] + p["x2"]}}
    """
    problem = write_problem(tmp_path / "case", script, run=GA, solver={"values": {"reynolds": 5e6, "mach": 0.2}})
    old, new = ({"data": tmp_path / name, "env": env} for name, env in zip(("old", "new"), databases, strict=True))
    run = ["run", str(problem), "--workers", "1", "--export"]
    with subprocess.Popen([*COMMAND, *run, tmp_path / "old.csv"], env=environment(old["data"], **old["env"])) as live:
        try:
            wait_for(lambda: calls.exists() and calls.stat().st_size == 6)
            succeed("backup", backup, **old)
            go.touch()
            live.wait(90)
        finally:
            live.terminate()
    assert live.returncode == 0
    assert backup.stat().st_mode & 0o077 == 0

    assert "cannot be restored over the data" in refuse("restore", backup, **old)
    if not new["env"]:
        newer = replacing("optserver-backup.json", b'"migrations": [', b'"migrations": [["runs", "9999_later"], ')
        (tmp_path / "newer.zip").write_bytes(edited(backup.read_bytes(), newer))
        assert "newer version" in refuse("restore", tmp_path / "newer.zip", **new)
        backup.write_bytes(edited(backup.read_bytes(), lambda members: members.update({"../escaped": b"x"})))
    succeed("restore", backup, **new)
    assert not (tmp_path / "escaped").exists()
    for path in (old["data"] / "secret-key", *old["data"].glob("files/*/*")):
        assert (new["data"] / path.relative_to(old["data"])).read_bytes() == path.read_bytes()

    succeed(*run, tmp_path / "new.json", **new)
    restored = json.loads((tmp_path / "new.json").read_text())["evaluations"]
    assert [entry["values"]["f"] for entry in restored] == [float(row["f"]) for row in rows(tmp_path / "old.csv")]
    assert calls.stat().st_size - 8 in (3, 4)  # only what had no stored result is solved again

    succeed("export", problem, tmp_path / "project.zip", **new)
    with (tmp_path / "project.zip").open("rb") as file:
        values = ArchiveReader(file).project.definition["solver"]["values"]
    assert list(values) == ["reynolds", "mach"], "a script that reads by position depends on their order"
