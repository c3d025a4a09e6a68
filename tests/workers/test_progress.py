"""Reading what a solver shows on its way."""

import json
import random

import pytest

from optserver_worker.progress import MOST_COLUMNS
from optserver_worker.reading.progress import ProgressReader
from optserver_worker.reading.rule import ReadingRule
from tests.workers.jobs import evaluate

SU2 = """"Time_Iter","Outer_Iter","Inner_Iter",    "rms[Rho]"    ,       "CD"
          0,           0,           0,      -3.14,      0.2
          0,           0,           1,      -3.50,      0.1
          0,           0,           2,      -4.00,      nan
"""


def follow(path, text, rules=(), wanted=()):
    path.write_bytes(text.encode())
    reader = ProgressReader(path, path.parent, rules, wanted)
    reader.read()
    return reader


def test_a_history_table_counts_by_the_column_that_rises_and_takes_the_names_of_outputs(tmp_path):
    progress = follow(tmp_path / "history.csv", SU2, [ReadingRule(name="drag", column="CD")]).progress
    assert progress.steps == [0, 1, 2]
    assert (progress.columns["rms[Rho]"], progress.columns["drag"]) == ([-3.14, -3.5, -4], [0.2, 0.1, None])


@pytest.mark.parametrize(
    "text",
    [
        "epoch,loss\n1,0.9\n2,0.5\n",
        "epoch  loss\n(-)  (N)\n1 0.9\n2 0.5\n",
        "epoch  loss\n1 0.9\n\nlayer  weight\n7 3.0\n8 4.0\n\nepoch  loss\n2 0.5\n",
        "epoch  loss\n1 0.9\nSaving weights\n2 0.5\n",
        "\ufeffepoch;loss\r\n1;0.9\r\n\r\n2;0.5\r\n",
        "# Training\n# epoch\tloss\n1\t9.0D-01\n2\t5e-1\n3\t0.",
        "+---+\n| epoch| loss|\n+---+\n| 1| 0.9|\n| epoch| loss|\n| 2| 0.5|\n",
    ],
)
def test_tables_as_programs_write_them_give_the_same_progress(tmp_path, text):
    progress = follow(tmp_path / "log.txt", text).progress
    assert (progress.steps, progress.columns) == ([1, 2], {"loss": [0.9, 0.5]})


def test_a_column_keeps_its_values_beside_empty_cells_and_a_heading_of_the_same_name(tmp_path):
    progress = follow(tmp_path / "log.csv", "epoch,loss,test\n1,0.9,\n2,0.5,0.6\n").progress
    assert progress.columns == {"loss": [0.9, 0.5], "test": [None, 0.6]}
    progress = follow(tmp_path / "job.cvg", "ITER  RESID.  RESID.\n1 2.7 0\n2 0.1 0\n").progress
    assert progress.columns == {"RESID. 2": [2.7, 0.1], "RESID. 3": [0, 0]}


def test_json_lines_pass_over_rubbish_and_go_on_counting_after_a_restart(tmp_path):
    lines = [
        '{"step": 10, "a": 1}',
        "warning",
        "[1]",
        '{"step": 20, "b": 2, "c": "text"}',
        '{"step": 5, "a": NaN}',
        "{",
    ]
    progress = follow(tmp_path / "progress.jsonl", "\n".join(lines)).progress
    assert (progress.steps, progress.columns) == ([10, 20, 25], {"a": [1, 1, None], "b": [None, 2, 2]})


def test_a_long_history_is_bounded_and_the_same_whenever_it_is_read(tmp_path):
    text, path = "step f\n" + "".join(f"{k} {1 / k}\n" for k in range(1, 20_002)), tmp_path / "table"
    whole = follow(path, text).progress
    assert len(whole.steps) < 350 and whole.steps[:64] == list(range(1, 65)) and whole.steps[-1] == 20_001
    reader = follow(path, "")
    for end in [*sorted(random.Random(1).sample(range(100, len(text)), 20)), len(text)]:
        path.write_text(text[:end])
        reader.read()
        kept = reader.progress.kept
        assert reader.progress.columns["f"][:kept] == whole.columns["f"][:kept]
    assert reader.progress == whole


def test_a_table_that_is_written_anew_replaces_the_old_one(tmp_path):
    reader = follow(tmp_path / "table", "step f\n1 9\n2 8\n")
    (tmp_path / "table").write_text("step g\n1 3\n2 2\n3 1\n")
    reader.read()
    assert reader.progress.columns == {"g": [3, 2, 1]}


def test_outputs_are_kept_among_too_many_columns(tmp_path):
    line = json.dumps({f"c{k}": k for k in range(100)})
    columns = follow(tmp_path / "progress.jsonl", f"{line}\n", wanted=["c99"]).progress.columns
    assert len(columns) == MOST_COLUMNS and columns["c99"] == [99]


def test_a_report_has_the_progress_of_this_solve_only(tmp_path):
    old, result = {"progress.jsonl": '{"step": 1, "f": 99}\n'}, """echo '{"f": 1}' > results.json"""
    report = evaluate(tmp_path, {"command": f"""echo '{{"step": 7, "f": 2}}' >> progress.jsonl; {result}"""}, old)
    assert (report.outputs, report.progress.steps, report.progress.columns) == ({"f": 1}, [7], {"f": [2]})
    (tmp_path / "outside.jsonl").write_text(old["progress.jsonl"])
    report = evaluate(tmp_path, {"command": f"ln -s {tmp_path}/outside.jsonl progress.jsonl; {result}"})
    assert (report.outputs, report.progress) == ({"f": 1}, None)
