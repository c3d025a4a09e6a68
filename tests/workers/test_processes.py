"""Solvers as processes: how they are started, what they see, and that they end."""

import os
import signal
import subprocess
import sys
import threading
import time
import uuid

import pytest

from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.evaluate import Slot, Task
from optserver_worker.job import LOG_END_BYTES
from optserver_worker.workspace import FAILURES_KEPT, Workspace
from tests.cluster import marked_processes
from tests.servers import wait_for
from tests.workers.jobs import evaluate, job

RESULT = "echo '{\"f\": 1}' > results.json"
ESCAPERS = "sleep 600 & setsid sleep 600 & (setsid sh -c 'trap \"\" TERM; touch ready; sleep 600' &)"


@pytest.fixture
def mark(monkeypatch):
    monkeypatch.setenv("MARK", uuid.uuid4().hex)
    return os.environ["MARK"]


@pytest.fixture
def slot(tmp_path):
    made = Slot(Workspace(tmp_path))
    yield made
    made.close()


def python(source):
    return {"python": "solver:solve"}, {"solver.py": source}


def test_a_timeout_ends_the_solver_and_even_children_that_hide_or_ignore_sigterm(tmp_path, mark):
    report = evaluate(tmp_path, {"command": f"echo meshing; {ESCAPERS}; wait", "timeout": 0.5})
    assert (report.reason, report.outputs) == ("timeout", None)
    assert report.log.startswith("meshing")
    assert not marked_processes(mark)


def test_where_orphans_cannot_be_adopted_a_solver_that_ignores_sigterm_is_still_ended(tmp_path, mark, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import ctypes\nctypes.CDLL.prctl = lambda *arguments: -1")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert evaluate(tmp_path, {"command": "trap '' TERM; (sleep 600 &); sleep 600", "timeout": 0.3}).reason == "timeout"
    assert not marked_processes(mark)


def test_a_solver_that_finishes_while_its_worker_is_suspended_past_the_timeout_counts(tmp_path):
    solver = {"command": f"kill -STOP $WORKER; touch {tmp_path}/stopped; sleep 1.6; {RESULT}", "timeout": 1.2}
    code = f"""import os, pathlib; from tests.workers.jobs import evaluate
os.environ["WORKER"] = str(os.getpid())
print(evaluate(pathlib.Path("{tmp_path}"), {solver!r}).outputs)"""
    worker = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
    wait_for((tmp_path / "stopped").exists)
    time.sleep(1.5)
    worker.send_signal(signal.SIGCONT)
    assert worker.communicate()[0] == "{'f': 1}\n"


def test_a_python_solver_s_process_pool_finds_each_design_s_files_also_after_a_failure(slot):
    source = """
import multiprocessing, pathlib
pools = []
def solve(design):
    pools[:] = pools or [multiprocessing.Pool(1)]
    (deck := pathlib.Path("deck")).write_text(str(design["x"]))
    return {"f": 1 / float(pools[0].apply(deck.read_text))}
"""
    study, outputs = uuid.uuid4(), []
    for x in (1, 2, 0, 4):
        outputs.append(slot.evaluate(Task(*job(*python(source), design={"x": x}, study=study))).outputs)
        slot.tidy()
    assert outputs == [{"f": 1}, {"f": 0.5}, None, {"f": 0.25}]


def test_the_runs_of_a_study_share_a_warm_process_and_other_runs_do_not(slot):
    counting = python("calls = []\ndef solve(design):\n    calls.append(design)\n    return {'f': len(calls)}")
    studies = [*2 * [uuid.uuid4()], None, None]
    assert [slot.evaluate(Task(*job(*counting, study=study))).outputs["f"] for study in studies] == [1, 2, 1, 1]


def test_a_python_solver_that_imports_a_template_sees_each_design(slot):
    solver = {"python": "solver:solve", "templates": ["case.py"]}
    files = {"case.py": "X = {x}", "solver.py": "from case import X\ndef solve(design):\n    return {'f': X}"}
    study = uuid.uuid4()
    reports = [slot.evaluate(Task(*job(solver, files, design={"x": x}, study=study))) for x in (0.25, 0.75)]
    assert [report.outputs for report in reports] == [{"f": 0.25}, {"f": 0.75}]


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(3)", 3), ("1 / 0", 1), ("return {'f': -1}", 0)])
def test_a_python_solver_s_fork_does_not_answer_in_its_place(slot, ending, status):
    source = f"""import os, sys
def solve(design):
    if design['x'] == 1 and not os.fork():
        {ending}
    return {{'f': design['x'], 'status': os.waitstatus_to_exitcode(os.wait()[1]) if design['x'] == 1 else None}}"""
    study = uuid.uuid4()
    reports = [slot.evaluate(Task(*job(*python(source), design={"x": x}, study=study))) for x in (1, 2)]
    assert [report.outputs for report in reports] == [{"f": 1, "status": status}, {"f": 2, "status": None}]


def test_a_solver_gets_sigterm_first_and_can_clean_up(tmp_path):
    report = evaluate(tmp_path, {"command": "trap 'echo licence returned; exit' TERM; sleep 600 & wait", "timeout": 1})
    assert "licence returned" in report.log


def test_what_a_finished_solver_leaves_running_is_ended_before_the_next_evaluation(slot, mark):
    report = slot.evaluate(Task(*job({"command": f"setsid sleep 600 & {RESULT}"})))
    assert report.outputs == {"f": 1}
    assert [process for process in marked_processes(mark) if process.name() == "sleep"] == []


def test_a_killed_worker_takes_a_python_solver_and_its_children_along(tmp_path, mark):
    source = f"import os\ndef solve(design): os.system('setsid sleep 600 & touch {tmp_path}/started; sleep 600')"
    code = (
        f"from tests.workers.jobs import *; import pathlib; evaluate(pathlib.Path('{tmp_path}'), *{python(source)!r})"
    )
    worker = subprocess.Popen([sys.executable, "-c", code])
    wait_for((tmp_path / "started").exists)
    worker.kill()
    worker.wait()
    wait_for(lambda: not marked_processes(mark))

    Workspace(tmp_path).close()
    assert list((tmp_path / "work").iterdir()) == []


def test_a_cancel_gives_no_report_and_the_slot_goes_on(slot):
    task = Task(*job({"command": "sleep 600"}))
    threading.Timer(0.2, task.cancel.set).start()
    with pytest.raises(Interrupted):
        slot.evaluate(task)
    assert slot.evaluate(Task(*job({"command": RESULT}))).outputs == {"f": 1}


def test_of_a_gigabyte_of_output_both_ends_are_kept(tmp_path):
    report = evaluate(tmp_path, {"command": f"echo first; head -c 1000000000 /dev/zero; echo last; {RESULT}"})
    assert report.outputs == {"f": 1}
    assert report.log.startswith("first\n")
    assert report.log.endswith("last\n")
    assert f"{10**9 + 11 - 2 * LOG_END_BYTES:,} bytes left out" in report.log


def test_a_solver_sees_no_secret_and_has_our_python(tmp_path, monkeypatch):
    for name in ("OPTSERVER_TOKEN", "OPTSERVER_SECRET_KEY", "DATABASE_URL", "REDIS_URL", "PGPASSWORD", "PMI_FD"):
        monkeypatch.setenv(name, "hush")
    monkeypatch.setenv("LM_LICENSE_FILE", "27000@licences")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    log = evaluate(tmp_path, {"command": "env; python -c 'import sys; print(\"prefix\", sys.prefix)'; cat"}).log
    assert "hush" not in log
    assert "27000@licences" in log
    assert f"prefix {sys.prefix}\n" in log


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo progress; printf 'mesh failed\\n=====\\n\\n' >&2; exit 3", "exit status 3: mesh failed"),
        ("python -S -c '1 / 0'", "exit status 1: ZeroDivisionError: division by zero"),
        (r"printf 'Bad real\nError termination. Backtrace:\n#0  0x7f in ???\n' >&2; exit 2", "exit status 2: Bad real"),
        (f"{RESULT}; exit 1", "exit status 1"),
        ('echo \'{"error": "diverged"}\' > results.json; exit 1', "diverged"),
        ("kill -SEGV $$", "killed by SIGSEGV"),
        ("kill 0", "killed by SIGTERM"),
        ("true", "the solver wrote no results.json"),
    ],
)
def test_a_failed_command_says_why(tmp_path, command, reason):
    assert evaluate(tmp_path, {"command": command}).reason == reason


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def solve(design): raise ValueError('no mesh\\nat all')", "ValueError: no mesh"),
        ("import missing", "cannot load solver:solve: ModuleNotFoundError: No module named 'missing'"),
        ("import sys\ndef solve(design): sys.exit('stop')", "SystemExit: stop"),
        ("import os\ndef solve(design): os.abort()", "killed by SIGABRT"),
        ("def solve(design): return [1, 2]", "what the solver returns should be names with values, but is a list"),
        ("def solve(design): pass", "what the solver returns should be names with values, but is nothing"),
        (
            "def solve(design): return {'f': '\\ud800'}",
            "the outputs hold invalid text or numbers, or are nested too deeply",
        ),
    ],
)
def test_a_failed_python_solver_says_why_and_the_slot_goes_on(slot, source, reason):
    assert slot.evaluate(Task(*job(*python(source)))).reason == reason
    assert slot.evaluate(Task(*job(*python("solve = dict")))).outputs == {"x": 0.5}


def test_a_python_solver_may_return_numpy_values(tmp_path):
    source = (
        "from numpy import *\nsolve = lambda _: dict(f=float32(0.5), i=int64(2), c=array([1, inf]), l=longdouble(3))"
    )
    assert evaluate(tmp_path, *python(source)).outputs == {"f": 0.5, "i": 2, "c": [1, "Infinity"], "l": 3}


def test_a_python_solver_stays_loaded_and_gets_a_fresh_folder_each_time(slot):
    source = """
import os
calls = []
def solve(design):
    calls.append(os.path.exists("litter") or os.path.dirname(__file__) != os.getcwd())
    open("litter", "w").close()
    return {"f": len(calls), "stale": any(calls)}
"""
    made = job(*python(source))
    assert [slot.evaluate(Task(*made)).outputs for _ in range(3)][-1] == {"f": 3, "stale": False}


def test_a_results_file_among_the_project_s_files_is_never_read(tmp_path):
    report = evaluate(tmp_path, {"command": "true"}, {"results.json": '{"f": 1}'})
    assert (report.outputs, report.reason) == (None, "the solver wrote no results.json")


def test_a_file_is_fetched_once_and_a_damaged_one_is_the_worker_s_trouble(slot):
    made, fetch = job({"command": RESULT}, {"case/mesh.txt": "mesh"})
    with pytest.raises(Trouble, match="damaged"):
        slot.evaluate(Task(made, lambda *part: b"mash"))
    fetched = []
    for _ in range(2):
        slot.evaluate(Task(made, lambda *part: fetched.append(part) or fetch(*part)))
    assert len(fetched) == 1


def test_only_the_folders_of_recent_failures_stay(slot, tmp_path):
    slot.evaluate(Task(*job({"command": RESULT})))
    assert list((tmp_path / "failed").iterdir()) == []
    for command in ["exit 1"] * FAILURES_KEPT + ["touch mesh; echo '{\"f\": NaN}' > results.json"]:
        report = slot.evaluate(Task(*job({"command": command})))
    (mesh,) = tmp_path.glob("failed/*/mesh")
    assert str(mesh.parent) in report.log
    assert len(list((tmp_path / "failed").iterdir())) == FAILURES_KEPT


def test_kept_files_come_from_the_working_folder_only_also_after_a_failure(slot):
    command = (
        "mkdir -p out/deep; touch a.png b.txt out/deep/c; ln -s /etc/passwd link.png; truncate -s 1G big.png; exit 1"
    )
    kept = []
    task = Task(*job({"command": command, "keep": ["*.png", "out"]}), keep=lambda name, path: kept.append(name))
    assert "big.png was not kept" in slot.evaluate(task).log
    assert kept == ["a.png", "out/deep/c"]
