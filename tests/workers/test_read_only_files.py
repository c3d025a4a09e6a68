import contextlib
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from optserver_worker import evaluate
from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.evaluate import Slot, Task
from optserver_worker.file_cache import FileCache
from optserver_worker.workspace import Workspace
from tests.servers import wait_for
from tests.workers.jobs import job

MESH = "1234"
REPORT = 'echo "{\\"f\\": $(cat case/mesh)}" > results.json'
UNLOCK = "chmod u+w case/mesh"


class Node:
    """Two slots, and a count of what they fetch."""

    def __init__(self, folder):
        self.workspace, self.fetched = Workspace(folder), []
        self.slots = [Slot(self.workspace), Slot(self.workspace)]

    def solve(self, command=REPORT, slot=0, files=(), **solver):
        solver = (solver or {"command": command}) | {"read_only": ["case/mesh"]}
        made, fetch = job(solver, {"case/mesh": MESH} | dict(files))
        return self.slots[slot].evaluate(Task(made, lambda *part: self.fetched.append(part) or fetch(*part)))

    def close(self):
        for part in (*self.slots, self.workspace):
            part.close()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with contextlib.closing(Node(tmp_path_factory.mktemp("node"))) as node:
        yield node


@pytest.fixture
def node(started):
    assert started.solve().outputs == {"f": 1234}
    started.fetched.clear()
    return started


def test_slots_share_one_copy_that_nobody_may_write(node):
    logs = {node.solve(f"stat -L -c '%i %a' case/mesh; {REPORT}", slot).log for slot in (0, 1, 0)}
    assert len(logs) == 1 and logs.pop().split()[1] == "555"
    assert not node.fetched


def test_a_solver_that_resolves_the_link_finds_the_file_s_own_name(tmp_path):
    names = ["case/wing.su2", "twin.cgns", "record"]
    made, fetch = job({"command": "true", "read_only": names}, dict.fromkeys(names, MESH))
    with contextlib.closing(Workspace(tmp_path)) as workspace:
        shared = workspace.lay_out(made, folder := workspace.slot_folder(), fetch)
        assert [(folder / name).resolve(strict=True).name for name in names] == ["wing.su2", "twin.cgns", "record"]
        assert all(file.is_intact() for file in shared.values())


@pytest.mark.parametrize(
    "change",
    [
        "echo 5 >> case/mesh",
        "printf 9999 > case/mesh",
        "touch -r case/mesh time; printf 9999 > case/mesh; touch -r time case/mesh",
        f"printf 9999 > case/mesh; printf {MESH} > case/mesh",
        'rm "$(readlink case/mesh)"',
        "printf 9999 > case/mesh; exit 1",
    ],
)
def test_a_change_gives_the_evaluation_back_and_the_file_is_fetched_again(node, change):
    report = node.solve(f"{UNLOCK}; {change}; {REPORT}")
    assert report.try_later and report.outputs is None and "case/mesh" in report.reason
    assert node.solve().outputs == {"f": 1234}
    assert len(node.fetched) == 1


@pytest.mark.parametrize("harmless", [UNLOCK, "sed -i s/x/y/ case/mesh", "ln -L case/mesh twin"])
def test_what_leaves_the_shared_content_alone_costs_nothing(node, harmless):
    assert node.solve(f"{harmless}; {REPORT}").outputs == node.solve().outputs == {"f": 1234}
    assert not node.fetched


def test_a_neighbour_that_read_the_change_is_given_back_even_once_the_file_is_whole_again(node, tmp_path):
    started, mended = tmp_path / "started", tmp_path / "mended"
    waiting = f"touch {started}; until grep -q 9 case/mesh; do sleep 0.01; done; {REPORT}; rm {started}"
    with ThreadPoolExecutor() as threads:
        neighbour = threads.submit(node.solve, f"{waiting}; until [ -e {mended} ]; do sleep 0.01; done", 1)
        wait_for(started.exists)
        node.solve(f"{UNLOCK}; printf 9999 > case/mesh")
        wait_for(lambda: not started.exists())
        whole = node.solve()
        mended.touch()
    assert whole.outputs == {"f": 1234} and neighbour.result().try_later


def test_a_python_solver_does_not_keep_a_copy_open_that_was_changed_while_it_idled(node):
    script = {"s.py": "import os\nmesh = open('case/mesh')\ndef f(design): return float(os.pread(mesh.fileno(), 9, 0))"}
    assert node.solve(slot=1, files=script, python="s:f").outputs == {"f": 1234}
    node.solve(f"{UNLOCK}; printf 9999 > case/mesh")
    assert node.solve(slot=1, files=script, python="s:f").outputs == {"f": 1234}


@pytest.mark.parametrize("seed", range(3))
def test_each_byte_is_fetched_once_by_workers_that_share_a_folder_and_keep_being_stopped(tmp_path, seed):
    chance, sent, lock = random.Random(seed), [], threading.Lock()
    made, whole = job({"command": "true"}, {"mesh": (text := chance.randbytes(500).hex())})

    def fetch(digest, offset):
        with lock:
            if chance.random() < 0.3:
                raise Interrupted
            sent.append(whole(digest, offset)[: chance.randint(1, 100)])
            return sent[-1]

    def work(_):
        while True:
            with contextlib.suppress(Interrupted):
                return FileCache(tmp_path).share("mesh", made.files["mesh"], fetch).path.read_text()

    with ThreadPoolExecutor(3) as workers:
        assert list(workers.map(work, range(3))) == [text] * 3
    assert b"".join(sent).decode() == text


def test_a_file_that_cannot_fit_is_not_begun(node, monkeypatch):
    made, fetch = job({"command": "true", "read_only": ["mesh"]}, {"mesh": "large"})
    large = made.model_copy(update={"files": {"mesh": made.files["mesh"].model_copy(update={"size": 2**30})}})
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2**29))
    node.workspace.make_room(since=0)
    with pytest.raises(Trouble, match="disk is full"):
        node.slots[0].evaluate(Task(large, fetch))


def test_a_solve_that_takes_weeks_keeps_its_file_in_the_cache(node, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "NOTE_USE_SECONDS", 0)
    cache, started, ended = node.workspace.root / "files", tmp_path / "started", tmp_path / "ended"
    with ThreadPoolExecutor() as threads:
        solve = threads.submit(node.solve, f"touch {started}; until [ -e {ended} ]; do sleep 0.01; done; {REPORT}")
        try:
            wait_for(started.exists)
            (record,) = cache.glob("*/record")
            os.utime(record.parent, (0, 0))
            wait_for(lambda: record.parent.stat().st_mtime > 0, 10)
            FileCache(cache)
        finally:
            ended.touch()
    assert solve.result().outputs == {"f": 1234}
