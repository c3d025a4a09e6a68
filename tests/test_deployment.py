"""The set-up of docs/deployment.md: PostgreSQL, Redis and two web processes behind Caddy, with HTTPS."""

import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from tests.cluster import Cluster, rows_of
from tests.making import write_problem
from tests.servers import COMMAND, environment, wait_for
from tests.services import Caddy, Postgres, Redis, free_port
from tests.web.run_page.watching import figure, state, visit

pytestmark = pytest.mark.waits

SOLVER = """
import json, os, sys, time
design = json.load(open("params.json"))
open("field.txt", "w").write("pressure " * 200_000)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.02)
json.dump({"f": design["x1"] + 2 * design["x2"]}, open("results.json", "w"))
"""


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    with ExitStack() as stack:
        ports = free_port(), free_port()
        redis, caddy = stack.enter_context(Redis()), stack.enter_context(Caddy(*ports))
        settings = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "OPTSERVER_URL": caddy.url}
        folder, trust = tmp_path_factory.mktemp("team"), ssl.create_default_context(cafile=caddy.authority)
        made = Cluster(folder, trust, port=ports[0], **settings)
        uvicorn = f"-m uvicorn optserver.asgi:application --port {ports[1]} --timeout-graceful-shutdown 1"
        command = [sys.executable, *uvicorn.split(), "--no-access-log"]
        stack.callback(stack.enter_context(subprocess.Popen(command, env=made.server.env)).terminate)
        wait_for(lambda: is_healthy(ports[1]))
        stack.enter_context(made)
        for backend in ("celery", "mpi"):
            made.add_worker(backend, 1, SSL_CERT_FILE=str(caddy.authority))
        wait_for(lambda: all(map(made.described, made.workers)))
        yield made


def is_healthy(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, timeout=20).is_success
    except httpx.TransportError:
        return False


def test_a_run_is_watched_steered_and_archived_through_the_proxy(cluster, browser, tmp_path):
    solver = {"command": f"python -S solve.py {tmp_path}/go", "keep": ["field.txt"]}
    project = cluster.project({"solve.py": SOLVER}, solver=solver)
    run = cluster.start(project, budget=6)
    with browser.new_context(base_url=cluster.server.url, ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("dialog", lambda question: question.accept())
        context.add_cookies([{"name": "sessionid", "value": cluster.server.admin_session, "url": cluster.server.url}])
        with page.expect_websocket() as opened:
            visit(page, f"/runs/{run}/")
        assert opened.value.url.startswith("wss://localhost")
        expect(figure(page, "running")).to_have_text("2")  # one on each worker
        page.get_by_role("button", name="Pause").click()
        expect(state(page)).to_have_text("Paused")
        (tmp_path / "go").touch()
        expect(figure(page, "budget")).to_have_text("2 of 6")
        page.get_by_role("button", name="Resume").click()
        expect(state(page)).to_have_text("Finished")

    cluster.call("POST", f"runs/{run}/evaluations", json={"design": {"x1": 0.25, "x2": 0.5}})
    wait_for(lambda: cluster.evaluation(run, 7)["status"] == "ok")
    rows = cluster.finish(run)
    assert [float(row["f"]) for row in rows] == [float(row["x1"]) + 2 * float(row["x2"]) for row in rows]
    assert (len(rows), rows[-1]["f"]) == (7, "1.25")
    assert all(cluster.described(worker)["ok"] for worker in cluster.workers)

    archive = cluster.http.get(f"projects/{project}/archive")
    assert archive.headers["Strict-Transport-Security"] == "max-age=31536000"
    copy = cluster.call("POST", f"teams/{cluster.team}/archives", content=archive.content)["id"]
    (copied,) = cluster.call("GET", f"runs?project_id={copy}")["items"]
    assert rows_of(cluster.http.get(f"runs/{copied['id']}/export.csv").text) == rows
    assert cluster.http.get(f"runs/{copied['id']}/evaluations/1/kept/field.txt").text == "pressure " * 200_000
    assert "Traceback" not in cluster.server.log.read_text()


def test_more_stalled_downloads_than_the_pool_has_connections_hold_up_nothing(cluster):
    project = cluster.project({"mesh": "0" * 20_000_000}, solver={"command": "true"})
    request = (
        f"GET /api/v1/projects/{project}/files/mesh HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-Proto: https\r\n"
        f"Authorization: Bearer {cluster.server.admin_token}\r\n\r\n"
    )
    with ExitStack() as stack:
        for _ in range(17):
            reader = stack.enter_context(socket.create_connection(("127.0.0.1", cluster.server.port), timeout=20))
            reader.sendall(request.encode())
            assert reader.recv(12) == b"HTTP/1.1 200"
        assert is_healthy(cluster.server.port)


def test_the_run_command_waits_for_a_database_that_restarts(postgres, tmp_path):
    script = f"""
        open("{tmp_path}/started", "a").write("x")
        while not os.path.exists("{tmp_path}/go"):
            time.sleep(0.02)
        r = {{"f": p["x1"]}}
    """
    command = [*COMMAND, "run", write_problem(tmp_path / "case", script), "--budget", "3", "--workers", "1"]
    env = environment(tmp_path / "data", DATABASE_URL=postgres.new_database("command"))
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        wait_for((tmp_path / "started").exists)
        postgres.crash()
        (tmp_path / "go").touch()
        postgres.start()
        printed = process.communicate()[0]
    assert process.returncode == 0 and "3 ok" in printed and "Traceback" not in printed, printed
    assert (tmp_path / "started").read_text() == "xxx"
