"""A worker's folders, when the disk runs out or a solver leaves a mess."""

from types import SimpleNamespace

import pytest

from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.evaluate import Task
from optserver_worker.folders import count_bytes, remove
from tests.workers.jobs import evaluate, job
from tests.workers.test_processes import RESULT, slot  # noqa: F401

MB = 2**20


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=20 * MB - count_bytes(tmp_path)))


def fill(megabytes):
    return f"head -c {megabytes * MB} /dev/urandom > field"


@pytest.mark.parametrize(
    "command",
    [
        f"{fill(18)}; exit 1",
        f"{fill(18)}; sleep 0.6; rm field; exit 1",
        f"""{fill(18)}; echo '{{"error": "cannot write"}}' > results.json""",
        "LC_ALL=C cp params.json /dev/full",
    ],
)
def test_a_failure_on_a_full_disk_is_not_held_against_the_design(slot, small_disk, command):  # noqa: F811
    with pytest.raises(Trouble, match="the disk is full"):
        slot.evaluate(Task(*job({"command": command})))


def test_the_folders_of_failures_leave_room_and_give_way_to_a_solver(slot, small_disk, tmp_path):  # noqa: F811
    for _ in range(7):
        assert slot.evaluate(Task(*job({"command": f"{fill(3)}; exit 1"}))).reason == "exit status 1"
    assert len(list(tmp_path.glob("failed/*/field"))) == 2

    large = job({"command": f"{fill(12)}; exit 1"})
    with pytest.raises(Interrupted):
        slot.evaluate(Task(*large))
    assert slot.evaluate(Task(*large)).reason == "exit status 1"


def test_folders_nested_without_end_cost_no_result_and_are_cleared(slot, tmp_path):  # noqa: F811
    nest = "import os\nopen('deep.txt', 'w')\nfor _ in range(1050): os.mkdir('deep'); os.chdir('deep')"
    kept = []
    made = job({"command": "python -S nest.py; exit 3", "keep": ["deep*"]}, {"nest.py": nest})
    assert slot.evaluate(Task(*made, keep=lambda name, path: kept.append(name))).reason == "exit status 3"
    assert kept == ["deep.txt"]
    remove(tmp_path / "failed")
    assert not (tmp_path / "failed").exists()


def test_an_input_in_a_subfolder_may_have_the_name_of_a_protocol_s_file(tmp_path):
    report = evaluate(tmp_path, {"command": "cp inputs/params.json results.json"}, {"inputs/params.json": '{"f": 7}'})
    assert report.outputs == {"f": 7}
