import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optserver_worker.errors import SolverFailure
from optserver_worker.protocols import dakota, json_files, templates
from tests.workers.jobs import WING, evaluate, job

RECORDED = Path(__file__).with_name("recorded")  # written by Dakota 6.16, through benchmarks/cluster/dakota.py
numbers = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("form", ["standard", "aprepro"])
def test_the_parameter_file_is_what_dakota_writes(form):
    made, _ = job({"command": "driver", "protocol": "dakota", "aprepro": form == "aprepro"}, **WING)
    assert dakota.parameters(made) == (RECORDED / f"dakota-{form}.txt").read_text()


@given(numbers)
def test_every_bit_of_a_value_reaches_the_solver_and_comes_back(value):
    made, _ = job({"command": "driver", "protocol": "dakota"}, design={"x": value})
    assert dakota.parse(dakota.parameters(made).splitlines()[1], ["x"]) == {"x": value}
    assert float(templates.fill(b"{x}", made.design)) == value


@pytest.mark.parametrize(
    ("text", "drag", "lift"),
    [
        ("1.5 2.5", 1.5, 2.5),
        ("1.5\r\n\r\n2.5\r\n", 1.5, 2.5),
        ("+.5 5.", 0.5, 5),
        ("1.5 lift\n2.5 drag", 2.5, 1.5),
        ("1.5 LIFT\n2.5 cd", 2.5, 1.5),
        ("1.5 f\n2.5 f", 1.5, 2.5),
        ("1.5D-03 drag\n2.5d+01 lift", 0.0015, 25),
        ("1.5-103 2.5+100", 1.5e-103, 2.5e100),
        ("1.5 failure_index\n2.5 lift", 1.5, 2.5),
    ],
)
def test_dakota_results_are_read(text, drag, lift):
    assert dakota.parse(text, ["drag", "lift"]) == {"drag": drag, "lift": lift}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("FAIL", "the solver reported FAIL"),
        ("  fail mesh broke", "mesh broke"),
        ("Failed", "the solver reported FAIL"),
        ("failure:\nno mesh", "no mesh"),
        ("1.5\nFAIL", "the solver reported FAIL"),
        ("1.5 fail\n2.5 lift", "2.5 lift"),
        ("1.5 2.5 FAIL", "the solver reported FAIL"),
    ],
)
def test_dakota_failures_keep_their_text(text, reason):
    assert dakota.parse(text, ["drag", "lift"]) == {"error": reason}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5", "expected 2 values, found 1"),
        ("1 2 3", "expected 2 values, found 3"),
        ("1 mass 2 cd 3 cl", "expected 2 values, found 3"),
        ("1,5 2", "found '1,5'"),
        ("1 2,5", "found '2,5'"),
        ("1 ******", r"found '\*{6}'"),
        ("drag 1.5\nlift 2.5", "found 'drag'"),
        ("# comment\n1 2", "found '#'"),
        ("1 2 [ 0.1 0.2 ]", r"found '\['"),
        ("1 drag 2 drag", "two values have the label drag"),
    ],
)
def test_a_results_file_that_would_abort_dakota_fails_one_evaluation(text, cause):
    with pytest.raises(SolverFailure, match=cause):
        dakota.parse(text, ["drag", "lift"])


@pytest.mark.parametrize(
    ("body", "outputs", "reason", "status"),
    [
        ('[ "$1" = "$DAKOTA_PARAMETERS_FILE" ] && awk "NR == 2" $1 > $DAKOTA_RESULTS_FILE', {"f": 0.5}, "", 0),
        ("echo 1.5 > $2; exit 3", None, "exit status 3", 3),
        ("echo fail no mesh > $2; exit 1", None, "no mesh", 1),
        ("echo 1.5 f 42 seconds > $2", {"f": 1.5, "seconds": 42}, "", 0),
        ("echo 1.5 42 seconds > $2", {"f": 1.5, "seconds": 42}, "", 0),
        ("echo 1.5 f 42 > $2", {"f": 1.5}, "", 0),
        ("echo -Inf > $2", {"f": "-Infinity"}, "", 0),
        ("echo nan f > $2", {"f": "NaN"}, "", 0),
        ("echo 1.5 > $2; exit 255", None, "exit status 255", 255),
        ("echo no mesh >&2; exit 3", None, "exit status 3: no mesh", 3),
        ("touch $2", None, "results.out is empty", 0),
        ("true", None, "the solver wrote no results.out", 0),
    ],
)
def test_a_dakota_driver_is_called_as_dakota_calls_it(tmp_path, body, outputs, reason, status):
    report = evaluate(tmp_path, {"command": "driver.sh", "protocol": "dakota"}, {"driver.sh": f"#!/bin/sh\n{body}\n"})
    assert (report.outputs, report.reason, report.exit_status) == (outputs, reason, status)


def test_a_dakota_driver_that_is_killed_while_writing_fails(tmp_path):
    files = {"driver.sh": "#!/bin/sh\nprintf 1.5 > $2; kill -SEGV $$"}
    assert "SIGSEGV" in evaluate(tmp_path, {"command": "driver.sh", "protocol": "dakota"}, files).reason


@pytest.mark.parametrize("command", ["../../evaluate.sh", "./evaluate.sh"])
def test_an_easy_script_finds_its_case_two_levels_up(tmp_path, command):
    script = "#!/bin/sh\nhead -2 task.dat > task.res; cat ../../limit.txt > task.cns"
    files = {"evaluate.sh": script, "limit.txt": "-4.0D-03"}
    fields = {"design": {"a": 0.25, "fixed": 7.0}, "objectives": ["count", "first"], "constraints": ["c"]}
    report = evaluate(tmp_path, {"command": command, "protocol": "easy"}, files, **fields)
    assert report.outputs == {"count": 2, "first": 0.25, "c": -0.004}


def test_a_real_number_in_task_dat_has_a_point(tmp_path):
    solver = {"command": "grep -cFx 1.0e-05 task.dat > task.res", "protocol": "easy"}
    assert evaluate(tmp_path, solver, design={"a": 1e-05}, objectives=["found"]).outputs == {"found": 1}


def test_an_easy_script_that_exits_with_an_error_fails_whatever_it_left(tmp_path):
    report = evaluate(tmp_path, {"command": "echo 1.5 > task.res; exit 3", "protocol": "easy"})
    assert (report.outputs, report.reason) == (None, "exit status 3")


def test_params_json_keeps_names_types_and_bits(tmp_path):
    design = {"翼": 0.12345678901234568, "n": 3, "mat": "a'; touch $(x)", "flag": True}
    outputs = evaluate(tmp_path, {"command": "cp params.json results.json"}, design=design).outputs
    assert json.dumps(outputs) == json.dumps(design)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_json_may_come_from_windows(encoding):
    assert json_files.parse('{"ä": Infinity}\r\n'.encode(encoding), "results.json") == {"ä": float("inf")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"f": -nan}', "Expecting value at '-nan}'"),
        (b"{'f': 1}", "double quotes at \"'f':\""),
        (b'{"f": 1', "at its end"),
        (b"[1, 2]", "is a list"),
        (b'{"\xe4": 1}', "not UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=range(6),
)
def test_a_bad_results_json_gets_a_clear_reason(content, cause):
    with pytest.raises(SolverFailure, match=cause):
        json_files.parse(content, "results.json")
