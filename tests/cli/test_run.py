import csv
import signal
import socket
import subprocess
from importlib.metadata import version

import psutil
import pytest
from filelock import FileLock

from tests.making import write_problem
from tests.servers import COMMAND, environment, optserver, prepare_data, wait_for

pytestmark = pytest.mark.waits

COUNTING = """
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(json.dumps(p) + "\\n")
    number = len(open(os.environ["CALLS"]).readlines())
    if number in json.loads(os.environ.get("HANG_AT", "[]")):
        time.sleep(600)
    r = {"f": p["x1"] ** 2 + p["x2"] ** 2}
"""


class Case:
    """A problem whose solver counts its calls."""

    def __init__(self, folder, script=COUNTING, **keys):
        self.file = write_problem(folder / "case", script, **keys)
        self.data, self.export, self._calls = folder / "data", folder / "case" / "out.csv", folder / "calls"
        self._calls.touch()

    def run(self, *options):
        return optserver("run", self.file, "--export", self.export, *options, data=self.data, env=self._env())

    def start(self, *options, hang_at):
        env = prepare_data(environment(self.data, **self._env(), HANG_AT=str(hang_at)))
        process = subprocess.Popen([*COMMAND, "run", self.file, *options], env=env)
        wait_for(lambda: len(self.calls()) >= max(hang_at))
        return process

    def _env(self):
        return {"CALLS": str(self._calls)}

    def calls(self):
        return self._calls.read_text().splitlines()

    def rows(self):
        with self.export.open() as file:
            return list(csv.DictReader(file))


def test_the_same_command_resumes_extends_and_refuses_an_edited_solver(tmp_path):
    case = Case(tmp_path)
    (case.file.parent / "batch.log").write_text("started")
    done = case.run()
    rows = case.rows()
    best = min(rows, key=lambda row: float(row["f"]))
    assert done.returncode == 0, done.stderr
    assert list(rows[0]) == ["id", "generation", "status", "reason", "feasible", "front", "seconds", "x1", "x2", "f"]
    assert all(float(row["f"]) == float(row["x1"]) ** 2 + float(row["x2"]) ** 2 for row in rows)
    assert [row["id"] for row in rows if row["front"] == "true"] == [best["id"]]
    assert f"Best: evaluation {best['id']}" in done.stdout

    (case.file.parent / "batch.log").write_text("finished")
    (case.file.parent / "notes.txt").write_text("appeared since")
    assert case.run().returncode == 0
    assert (len(case.calls()), case.rows()) == (20, rows)

    case.file.write_text(case.file.read_text().replace("[solver]", "[solver]\ntimeout = 60"))
    assert case.run("--budget", 25, "--workers", 3).returncode == 0
    assert len(set(case.calls())) == len(case.calls()) == 25

    case.file.write_text(case.file.read_text().replace("upper = 1", "upper = 2", 1))
    (case.file.parent / "solve.py").write_text("raise SystemExit(1)")
    refused = case.run()
    assert refused.returncode == 2
    assert all(words in refused.stderr for words in ("variables 'x1', upper changed", "solve.py was edited", "--new"))


@pytest.mark.parametrize("algorithm", ["auto", "ipe"])
def test_a_killed_run_resumes_with_the_same_designs(tmp_path, algorithm):
    settings = {"algorithm": algorithm, "budget": 30, "population": 10, "seed": 7}
    case, undisturbed = Case(tmp_path / "killed", run=settings), Case(tmp_path / "whole", run=settings)
    process = case.start("--workers", "2", hang_at=[12, 14])
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family))

    assert case.run("--workers", 3).returncode == 0
    assert undisturbed.run("--workers", 1).returncode == 0
    assert [row | {"seconds": ""} for row in case.rows()] == [row | {"seconds": ""} for row in undisturbed.rows()]
    assert len(case.calls()) == 30 + 2


def test_a_second_command_is_refused_while_the_first_lives_and_a_hang_up_pauses_and_exports_it(tmp_path):
    case = Case(tmp_path)
    process = case.start("--workers", "1", "--export", case.export, hang_at=[3])
    second = case.run()
    process.send_signal(signal.SIGHUP)
    assert (second.returncode, process.wait(60)) == (2, 1)
    assert "another `optserver run`" in second.stderr
    assert [row["status"] for row in case.rows()[:3]] == ["ok", "ok", "queued"]


def test_a_script_that_always_exits_1_stops_the_run_and_shows_its_stderr(tmp_path):
    case = Case(tmp_path, "sys.exit('no licence for the mesher')", run={"budget": 400})
    (case.file.parent / "results.json").write_text('{"f": 0.0}')
    done = case.run()
    assert done.returncode == 1
    assert "no licence for the mesher" in done.stderr
    assert "Best" not in done.stdout
    assert "ok" not in {row["status"] for row in case.rows()}
    assert len(case.rows()) < 50


def test_with_no_feasible_design_the_closest_is_shown_as_infeasible(tmp_path):
    case = Case(
        tmp_path,
        "r = {'f': -p['x'], 'g': {1: 3, 2: 0.1, 3: 2}[p['x']]}",
        variables=[{"name": "x", "type": "integer", "lower": 1, "upper": 3}],
        constraints=[{"name": "g", "max": 0}],
    )
    done = case.run()
    closest = next(row["id"] for row in case.rows() if row["g"] == "0.1")
    assert f"None feasible yet. The closest, which is infeasible: evaluation {closest}" in done.stdout
    assert {(row["feasible"], row["front"]) for row in case.rows()} == {("false", "false")}


def test_bad_input_is_one_message_that_names_file_key_and_cause(tmp_path):
    done = Case(tmp_path, variables=[{"name": "radius", "lower": 1, "uper": 2}]).run()
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        f"Error: {tmp_path}/case/problem.toml: variables 'radius': unknown key 'uper'; did you mean 'upper'?"
    ]


@pytest.mark.parametrize("name", ["results.xlsx", "problem.toml", "missing/results.csv"])
def test_an_export_that_would_mislead_or_fail_is_refused_before_any_solver_runs(tmp_path, name):
    case = Case(tmp_path)
    done = case.run("--export", case.file.parent / name)
    assert (done.returncode, case.calls()) == (2, [])
    assert f"--export: {case.file.parent / name} " in done.stderr


def test_a_link_to_a_problem_file_runs_with_the_files_beside_the_link(tmp_path):
    first = write_problem(tmp_path / "first", "r = {'f': 1}", run={"budget": 1})
    second = write_problem(tmp_path / "second", "r = {'f': 2}")
    second.unlink()
    second.symlink_to(first)
    printed = [optserver("run", file, "--export", "/dev/stdout", data=tmp_path).stdout for file in (first, second)]
    first_rows = [text.partition("id,generation,")[2].splitlines()[1] for text in printed]
    assert [row.rpartition(",")[2] for row in first_rows] == ["1.0", "2.0"]


def test_a_solver_finds_its_empty_folders_and_filling_one_is_no_edit(tmp_path):
    case = Case(tmp_path, "r = {'f': len(os.listdir('out/deep') + os.listdir('logs'))}", run={"budget": 1})
    (case.file.parent / "out" / "deep").mkdir(parents=True)
    (case.file.parent / "logs").mkdir()
    (case.file.parent / "logs" / ".gitkeep").touch()
    assert case.run().returncode == 0
    (case.file.parent / "logs" / "by-hand.txt").touch()
    assert case.run("--budget", 2).returncode == 0
    assert [row["f"] for row in case.rows()] == ["0.0", "0.0"]


def test_the_version_is_that_of_the_package(tmp_path):
    assert optserver("--version", data=tmp_path).stdout == f"optserver {version('optserver')}\n"


def test_a_data_folder_that_another_host_holds_is_refused(tmp_path):
    case = Case(tmp_path)
    with FileLock(case.data / "locks" / "hosts" / f"1@not-{socket.gethostname()}"):
        done = case.run()
    assert done.returncode == 2
    assert f"in use on the host not-{socket.gethostname()}" in done.stderr


def test_an_export_to_standard_output_is_added_to_a_batch_log(tmp_path):
    file, log = write_problem(tmp_path / "case", run={"budget": 2}), tmp_path / "job.log"
    with log.open("w") as out:
        print("the job began", file=out, flush=True)
        subprocess.run([*COMMAND, "run", file, "--export", "/dev/stdout"], env=environment(tmp_path), stdout=out)
    lines = log.read_text().splitlines()
    assert [line[:13] for line in (lines[0], lines[1], lines[4])] == ["the job began", "id,generation", "Finished: 2 o"]


def test_a_table_of_designs_is_solved_in_its_order_and_needs_no_objective(tmp_path):
    case, table = Case(tmp_path, objectives=[]), tmp_path / "case" / "designs.csv"
    table.write_text("x2,x1\n0.9,0.12345678901234568\n0.1,1\n0.9,0.12345678901234568\n0.5,0\n")
    done = case.run("--designs", table, "--workers", 1)
    assert (done.returncode, "The plan is complete" in done.stdout) == (0, True), done.stderr
    assert case.calls() == [
        '{"x1": 0.12345678901234568, "x2": 0.9}',
        '{"x1": 1.0, "x2": 0.1}',
        '{"x1": 0.0, "x2": 0.5}',
    ]


def test_a_table_of_designs_may_grow_but_another_joins_no_run(tmp_path):
    case, table = Case(tmp_path), tmp_path / "designs.csv"
    for rows, status in (("0,0", 0), ("1,1\n0,0", 0), ("1,1\n0,1", 2)):
        table.write_text(f"x1,x2\n{rows}\n")
        done = case.run("--designs", table, "--workers", 1)
        assert done.returncode == status, done.stderr
    assert "lacks 1 of the designs that its run was given, such as evaluation 1" in done.stderr
    assert len(case.calls()) == 2


def test_the_summary_counts_failures_by_cause_though_their_numbers_vary(tmp_path):
    script = """
    r = {"f": p["x1"]} if p["x1"] > 0.5 else {"error": f"mesh failed at {p['x2']}"}
"""
    case = Case(tmp_path, script)
    done = case.run("--algorithm", "lhs")
    failed = sum(row["status"] == "failed" for row in case.rows())
    assert failed > 3
    assert f"  {failed} × mesh failed at #\n" in done.stdout
