"""Commands on a data folder that is read-only, full or without locks. The faults are patched in."""

import shutil

import pytest

from tests.making import write_problem
from tests.servers import optserver

FAIL = "import errno, fcntl, os\ndef fail(*_): raise OSError(errno.{0}, os.strerror(errno.{0}))\n"
READ_ONLY = """import os
def access(path, mode, real=os.access): return real(path, mode) and not (mode == os.W_OK and "frozen" in str(path))
os.access = access"""


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    """It has been run, with its data beside its folder."""
    path = write_problem(tmp_path_factory.mktemp("disks") / "case", "r = {'f': p['x1']}")
    assert optserver("run", path, "--budget", 2, "--workers", 1, data=path.parents[1] / "data").returncode == 0
    return path


def with_fault(folder, source):
    (folder / "sitecustomize.py").write_text(source)
    return {"PYTHONPATH": str(folder)}


def test_a_read_only_data_folder_is_exported_and_backed_up_untouched_and_not_run(problem, tmp_path):
    data = shutil.copytree(problem.parents[1] / "data", tmp_path / "frozen", ignore=shutil.ignore_patterns("wakeups"))
    options, before = {"data": data, "env": with_fault(tmp_path, READ_ONLY)}, (data / "optserver.sqlite3").read_bytes()
    assert optserver("export", problem, tmp_path / "out.csv", **options).returncode == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3
    assert optserver("backup", tmp_path / "all.zip", **options).returncode == 0
    assert (tmp_path / "all.zip").read_bytes().count(b"files/") == 2  # the solver's script, in the zip and its index
    assert "is read-only" in optserver("run", problem, **options).stderr
    assert (data / "optserver.sqlite3").read_bytes() == before


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (FAIL.format("ENOLCK") + "fcntl.flock = fail", "cannot lock files"),
        (FAIL.format("ENOSPC") + "os.utime = fail", "No space left on device"),
    ],
    ids=["no locks", "full"],
)
def test_a_disk_that_fails_is_named_without_a_traceback(problem, tmp_path, fault, words):
    done = optserver("run", problem, data=problem.parents[1] / "data", env=with_fault(tmp_path, fault))
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr, done.stderr
