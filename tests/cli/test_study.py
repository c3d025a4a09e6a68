import csv
import subprocess

import pytest

from tests.making import write_problem
from tests.servers import COMMAND, environment, optserver, wait_for

pytestmark = pytest.mark.waits

GRID = ("--vary", "population=2,3", "--workers", 2)


def test_a_killed_study_resumes_grows_and_repeats_only_what_was_under_way(tmp_path):
    calls, gate, out, data = (tmp_path / name for name in ("calls", "gate", "curves.csv", "data"))
    calls.touch()
    script = f"""
        open({str(calls)!r}, 'a').write('x')
        while os.path.getsize({str(calls)!r}) > 5 and not os.path.exists({str(gate)!r}): time.sleep(0.05)
        r = {{'f': p['x1']}}
    """
    file = write_problem(tmp_path / "problem", script)
    command = [*COMMAND, "study", str(file), *map(str, GRID), "--seeds", "2", "--budget", "3"]
    with subprocess.Popen(command, env=environment(data)) as first:
        wait_for(lambda: calls.stat().st_size >= 7)
        first.kill()
    gate.touch()
    done = optserver("study", file, *GRID, "--seeds", 3, "--budget", 4, "--export", out, data=data)
    assert done.returncode == 0, done.stderr
    assert "Resuming" in done.stderr and "Finished: 24 evaluations" in done.stdout
    assert 24 <= calls.stat().st_size <= 26
    finals = [row for row in csv.DictReader(out.read_text().splitlines()) if row["evaluations"] == "4"]
    assert [(row["population"], row["runs"]) for row in finals] == [("2", "3"), ("3", "3")]
    assert all(f"{float(row['median']):.6g}" in done.stdout for row in finals)

    (file.parent / "solve.py").write_text("")
    refused = optserver("study", file, *GRID, data=data)
    assert refused.returncode == 2
    assert "since its study began, solve.py was edited" in refused.stderr
