"""Results get through a server or proxy that misbehaves."""

import json
import threading
import uuid
from contextlib import suppress

import httpx
import pytest

from optserver_worker.connection import ServerConnection, Unreachable
from optserver_worker.errors import Interrupted
from optserver_worker.job import Claim, Report, WorkerInfo
from optserver_worker.outbox import Outbox
from optserver_worker.spool import Spool
from tests.servers import wait_for


def client_of(answer):
    client = ServerConnection("http://127.0.0.1:1", "token")
    client._http = httpx.Client(base_url=client.server, transport=httpx.MockTransport(answer))
    return client


@pytest.fixture
def send(tmp_path, monkeypatch):
    """send(answer, *reports): the reports that were stored so far. `answer` gives a batch's status."""
    monkeypatch.setattr("optserver_worker.connection.RETRY_SECONDS", (0.0,))
    stop, stored = threading.Event(), []

    def start(answer, *reports):
        def serve(request):
            batch = json.loads(request.content)["reports"]
            stored.extend(batch if (status := answer(batch)) == 204 else [])
            return httpx.Response(status)

        def send_until_stopped():
            with suppress(Interrupted):
                outbox.send_forever()

        outbox = Outbox(client_of(serve), Spool(tmp_path), stop)
        for report in reports:
            outbox.spool.add(report)
        outbox.queue(reports)
        threading.Thread(target=send_until_stopped, daemon=True).start()
        return stored

    yield start
    stop.set()


def result(**fields):
    return Report(lease=uuid.uuid4(), **{"outputs": {"f": 1}} | fields)


def on_disk(folder):
    return list(Spool(folder).reports())


def test_a_result_outlasts_ten_minutes_of_errors_and_proxy_pages(send, tmp_path):
    answers = iter([502, 503, 200] * 100)  # a try every two seconds
    stored = send(lambda batch: next(answers, 204), result())
    wait_for(lambda: not on_disk(tmp_path))
    assert [report["outputs"] for report in stored] == [{"f": 1}]


@pytest.mark.parametrize("status", [500, 403])
def test_a_report_that_the_server_will_not_take_stays_on_disk_and_holds_up_no_other(send, tmp_path, status):
    bad = result(log="bad")
    stored = send(lambda batch: status if any(item["log"] for item in batch) else 204, bad, result(), result())
    wait_for(lambda: on_disk(tmp_path) == [bad])
    assert len(stored) == 2


def test_a_proxy_s_404_during_a_restart_does_not_send_a_worker_away():
    answers = iter([httpx.Response(200, json={"jobs": [], "heartbeat_seconds": 2}), httpx.Response(404, text="no")])
    client, claim = client_of(lambda request: next(answers)), Claim(worker=WorkerInfo(id=uuid.uuid4(), name="w"))
    client.claim(claim)
    with pytest.raises(Unreachable):
        client.claim(claim)
