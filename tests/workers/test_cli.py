import subprocess
import sys

import pytest
from typer.testing import CliRunner

from optserver_worker.cli import app, duration
from optserver_worker.launch import LaunchError, launch
from tests.cluster import WORKER
from tests.services import free_port


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("3h 50m", 13800), ("1.5H", 5400), ("1-02:00:30", 93630)])
def test_times_are_read_as_people_and_slurm_write_them(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize(
    ("arguments", "token", "advice"),
    [
        ("--server http://127.0.0.1:1", "", "set OPTSERVER_TOKEN"),
        ("--server 127.0.0.1:8000", "t", "such as https://"),
        ("--server http://127.0.0.1:1 --wall-time 240", "t", "write it as 90s"),
        ("--server http://127.0.0.1:1 --backend celery", "t", "needs REDIS_URL"),
        (f"--server http://127.0.0.1:1 --tag {'x' * 201}", "t", "200 characters"),
    ],
)
def test_a_worker_that_cannot_start_says_what_to_do(arguments, token, advice):
    result = CliRunner().invoke(app, arguments, env={"OPTSERVER_TOKEN": token})
    assert result.exit_code == 2
    assert advice in result.output


def test_the_mpi_back_end_without_mpiexec_says_how_to_start_it():
    done = subprocess.run(
        [*WORKER, "--server", "http://127.0.0.1:1", "--backend", "mpi"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "mpiexec -n N" in done.stderr


def test_celery_is_not_launched_on_a_redis_that_does_not_answer(monkeypatch, tmp_path):
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(LaunchError, match="does not answer"):
        launch("celery", 1, "http://127.0.0.1:1", "t", tmp_path)


def test_a_worker_loads_neither_django_nor_numpy():
    code = "import sys, optserver_worker.cli, optserver_worker.session; print({'django', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
