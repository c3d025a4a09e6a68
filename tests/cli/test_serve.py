import socket
import sqlite3
import subprocess
from contextlib import closing

import httpx
import psutil
import pytest

from tests.making import problem_dict, write_problem
from tests.servers import COMMAND, Server, optserver, wait_for

pytestmark = pytest.mark.waits

START = """
    from optserver.core.problem import Problem
    from optserver.runs import lifecycle, projects
    from optserver.teams.models import Team
    lifecycle.start(projects.create(Team.objects.first(), Problem.from_dict({problem!r}), {{}}, None), None)
"""


def query(server, sql):
    with closing(sqlite3.connect(server.data / "optserver.sqlite3", timeout=60)) as database, database:
        return database.execute(sql).fetchall()


def test_serve_keeps_its_parts_alive_and_leaves_the_command_lines_runs_alone(tmp_path):
    with Server(tmp_path) as server:
        assert httpx.get(f"{server.url}/healthz").json() == {"status": "ok"}
        assert (server.data / "secret-key").stat().st_mode & 0o777 == 0o600

        for child in psutil.Process(server.process.pid).children():
            child.kill()
        server.python(START.format(problem=problem_dict()))
        wait_for(lambda: query(server, "SELECT state FROM runs_run") == [("finished",)])

        file = write_problem(tmp_path / "case", "time.sleep(600)")
        owner = subprocess.Popen([*COMMAND, "run", file, "--workers", "1"], env=server.env)
        running = "SELECT count(*) FROM runs_evaluation WHERE status = 'running'"
        assert wait_for(lambda: query(server, running)[0][0]) == 1
        owner.kill()
        owner.wait()
        wait_for(lambda: query(server, "SELECT state FROM runs_run ORDER BY created_at")[1] == ("paused",))
        assert query(server, running) == [(0,)]
        family = psutil.Process(server.process.pid).children(recursive=True)
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family))
    assert server.process.returncode == 0

    query(server, "INSERT INTO django_migrations (app, name, applied) VALUES ('runs', '9999_later', '2099-01-01')")
    refused = optserver("serve", "--port", 0, data=server.data)
    assert (refused.returncode, "newer version" in refused.stderr) == (2, True)


def test_a_port_in_use_is_a_message_and_no_traceback(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = optserver("serve", "--port", taken.getsockname()[1], data=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "--port" in done.stderr
