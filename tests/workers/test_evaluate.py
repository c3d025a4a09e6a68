"""Steps, `fail_if`, outputs read from a solver's own text, and the reasons of failures, with real processes."""

import pytest

from optserver_worker.evaluate import Slot, Task
from optserver_worker.workspace import Workspace
from tests.workers.jobs import job

DRAG = {"name": "f", "after": "drag ="}
IN_FILE = DRAG | {"file": "out/forces.txt"}
OLD = {"out/forces.txt": "drag = 9\n"}


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("worker"))
    slot = Slot(workspace)

    def run(solver, outputs=(), files=(), kept=None, **fields):
        made, fetch = job(solver, files, outputs=list(outputs), objectives=[] if outputs else ["f"], **fields)
        return slot.evaluate(Task(made, fetch, lambda name, path: kept.update({name: path.read_text()})))

    yield run
    slot.close()
    workspace.close()


@pytest.mark.parametrize(
    ("solver", "rule", "outputs"),
    [
        ({"command": "printf 'drag = 0.1'; echo 7 >&2; sleep 0.05; echo 25"}, DRAG, {"f": 0.125}),
        ({"command": "echo starting; echo drag = 3 >&2"}, DRAG, {"f": 3}),
        ({"command": "echo drag = 1; seq 200000"}, DRAG, {"f": 1}),
        ({"command": "echo drag = 1; cp params.json results.json"}, DRAG, {"x": 0.5, "f": 1}),
        ({"command": "echo drag = 2 >> out/forces.txt"}, IN_FILE | {"occurrence": 1}, {"f": 2}),
        ({"steps": ["printf 'drag = 1'", "echo 2"]}, DRAG, {"f": 1}),
        ({"command": "cat deck", "templates": ["deck"], "delimiters": ["<", ">"]}, DRAG, {"f": 1.5}),
        ({"command": "echo drag = 4 #", "protocol": "dakota"}, DRAG, {"f": 4}),
        ({"python": "model:solve"}, DRAG, {"f": 0.5}),
    ],
)
def test_outputs_are_read_with_no_results_file(solve, solver, rule, outputs):
    files = OLD | {"deck": "drag = <3*x> {x}", "model.py": "def solve(d): print('drag =', d['x'])"}
    report = solve(solver, [rule], files)
    assert (report.outputs, report.reason) == (outputs, "")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "the solver wrote no such file"),
        ("echo '*ERROR in mesh'", "the solver wrote no such file: *ERROR in mesh"),
        ("echo lift = 1 > out/forces.txt", "that text is not there"),
        ("mkfifo out/forces.txt", "that is not a file"),
        ("ln -s {outside} out/forces.txt", "that is a link that leads out of the working folder"),
    ],
)
def test_a_missing_value_says_what_was_looked_for_and_where(solve, tmp_path, command, cause):
    (tmp_path / "other").write_text("drag = 5\n")
    report = solve({"command": command.format(outside=tmp_path / "other")}, [IN_FILE], OLD)
    assert report.reason == f"cannot read f: the number after 'drag =' in out/forces.txt: {cause}"


@pytest.mark.parametrize(
    ("solver", "reason"),
    [
        (
            {"command": "echo '*ERROR reading A'; echo '*ERROR: stop'; echo bye; echo STOP 201 >&2; exit 201"},
            "exit status 201: *ERROR reading A",
        ),
        ({"command": "echo 'error = 1e-5'; echo negative volume; exit 1"}, "exit status 1: negative volume"),
        ({"command": "echo 'error = 1e-5'; echo 0 errors"}, "the solver wrote no results.json"),
        ({"steps": ["echo noise >&2", "exit 4", "echo never"]}, "exit status 4 in step 2: exit 4"),
        ({"steps": ["sleep 0.3", "sleep 0.3"], "timeout": 0.5}, "timeout in step 2: sleep 0.3"),
        (
            {"command": "printf ' *ERR'; sleep 0.05; echo 'OR no mesh'; sleep 600", "fail_if": [r"\*ERROR"]},
            "the solver printed an error: *ERROR no mesh",
        ),
        (
            {"steps": ["printf diverged >&2", "echo never"], "fail_if": ["^diverged$"]},
            "the solver printed an error in step 1: printf diverged >&2: diverged",
        ),
    ],
)
def test_a_failure_names_its_step_and_quotes_the_solver(solve, solver, reason):
    report = solve(solver)
    assert (report.outputs, report.reason) == (None, reason)
    assert "never" not in report.log


def test_a_sample_keeps_the_text_that_the_solver_wrote_and_names_what_it_overwrote(solve):
    kept = {}
    command = r"echo drag = 1; echo 1 > old.txt; echo 2 > new.txt; printf '\0' > restart.bin"
    report = solve({"command": command}, [DRAG], {"old.txt": "1\n", "mesh.txt": "3"}, kept, is_sample=True)
    assert kept == {"standard-output.txt": "drag = 1\n", "old.txt": "1\n", "new.txt": "2\n"}
    assert "the solver overwrote old.txt, which" in report.log
