"""A real worker, and claims that wait, against the routes of the lease protocol."""

import asyncio
import errno
import threading
import uuid
from contextlib import contextmanager

import httpx
import pytest
from django.db import connection
from django.test import Client

from optserver.asgi import application
from optserver.coordinator.loop import Coordinator
from optserver.dispatch import eligibility
from optserver.runs import lifecycle
from optserver.runs.models import Attempt, Worker
from optserver.storage import files
from optserver.teams.models import WorkerToken
from optserver_worker.backends.local import LocalSlots
from optserver_worker.connection import ServerConnection
from optserver_worker.deadlines import Deadlines
from optserver_worker.job import REVISION, WorkerInfo
from optserver_worker.worker_group import WorkerGroup
from tests.servers import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

QUICK = """echo '{"f": 1}' > results.json"""
LARGE = """seq 30000 | tee mesh.txt; echo "{\\"f\\": 1, \\"curve\\": [$(seq -s, 30000)]}" > results.json"""


@pytest.fixture
def secret(team):
    return WorkerToken.issue(name="node", team=team)[1]


@contextmanager
def one_slot(secret, folder, size_limit=10**9):
    """A worker behind a proxy with a limit on bodies. Yields the last part of each path that it has asked for."""
    asked = []

    def relay(request):
        asked.append(request.url.path.rpartition("/")[2])
        if len(request.content) > size_limit:
            return httpx.Response(413, text="<h1>Too large</h1>")
        address, kind = request.url.raw_path.decode(), request.headers["content-type"]
        answer = Client().generic(request.method, address, request.content, kind, headers=dict(request.headers))
        connection.close()
        return httpx.Response(answer.status_code, headers=dict(answer.headers), content=answer.getvalue())

    server, deadlines = ServerConnection("http://127.0.0.1:1", secret), Deadlines()
    server._http = httpx.Client(
        base_url=server._http.base_url, headers=server._http.headers, transport=httpx.MockTransport(relay)
    )
    group = WorkerGroup(server, folder, deadlines)
    worker = group.add(WorkerInfo(id=uuid.uuid4(), name="node", revision=REVISION), LocalSlots(1, folder))
    worker.seek = lambda: worker.claim(0.1)
    thread = threading.Thread(target=group.run)
    thread.start()
    try:
        yield asked
    finally:
        deadlines.stopping.set()
        thread.join()


def queue(make_project, count, **solver):
    run = lifecycle.start(make_project(solver=solver, run={"algorithm": "ga", "budget": count, "seed": 1}), None)
    Coordinator(only={run.pk}).tick()
    return run


def test_a_busy_slot_reports_and_claims_in_one_request(make_project, secret, tmp_path):
    run = queue(make_project, 6, command=f"sleep 0.02; {QUICK}")
    with one_slot(secret, tmp_path) as asked:
        wait_for(lambda: run.evaluations.filter(status="ok").count() == 6)
    assert "report" not in asked
    assert not list((tmp_path / "spool").iterdir())


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_large_results_and_kept_files_get_past_a_size_limit_whole(
    make_project, secret, tmp_path, monkeypatch, disk_is_full
):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("optserver_worker.connection.RETRY_SECONDS", (0.0,))
    if disk_is_full:
        monkeypatch.setattr("optserver_worker.spool.write_whole", refuse)
    run = queue(make_project, 1, command=LARGE, keep=["mesh.txt"])
    with one_slot(secret, tmp_path, size_limit=50_000):
        wait_for(lambda: run.evaluations.filter(status="ok").exists())
    numbers, attempt = list(range(1, 30_001)), Attempt.objects.get()
    assert run.evaluations.get().outputs == {"f": 1, "curve": numbers}
    assert list(map(int, files.path_of(attempt.kept["mesh.txt"]["digest"]).read_text().split())) == numbers
    assert attempt.log.endswith("29999\n30000\n")


def test_a_worker_of_the_first_release_may_report_but_gets_no_more_work(make_project, secret):
    run = queue(make_project, 2, command=QUICK)
    worker = {"id": str(uuid.uuid4()), "name": "node"}

    def post(verb, body):
        return Client().post(
            f"/api/v1/worker/{verb}", body, "application/json", headers={"Authorization": f"Bearer {secret}"}
        )

    (job,) = post("claim", {"worker": worker | {"revision": REVISION}}).json()["jobs"]  # as before the upgrade
    assert post("claim", {"worker": worker}).json()["jobs"] == []
    post("report", {"reports": [{"lease": job["lease"], "outputs": {"f": 1}}]})
    assert sorted(run.evaluations.values_list("status", flat=True)) == ["ok", "queued"]
    assert "node cannot run solvers: it is older than the server" in eligibility.remark(run, 0)


def test_claims_that_wait_hold_no_thread_each(secret):
    async def count_threads_while_waiting():
        transport, headers = httpx.ASGITransport(application), {"Authorization": f"Bearer {secret}"}
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers) as http:
            bodies = [{"worker": {"id": str(uuid.uuid4()), "name": "node"}, "wait": 25} for _ in range(40)]
            claims = [asyncio.create_task(http.post("/api/v1/worker/claim", json=body)) for body in bodies]
            while await Worker.objects.acount() < len(bodies):
                await asyncio.sleep(0.02)
            assert not any(claim.done() for claim in claims)
            return threading.active_count()

    before = threading.active_count()
    assert asyncio.run(count_threads_while_waiting()) - before < 10
