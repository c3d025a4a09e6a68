import json

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.test import Client

from optserver.access import sharing
from optserver.asgi import application
from optserver.coordinator.loop import Coordinator
from optserver.runs import lifecycle
from optserver.web.sockets import socket_patterns
from tests.making import FakeSlots
from tests.web.test_permissions import HTTP_ROUTES

PRINTED = "/home/vera/secret-wing"


@async_to_sync
async def first_update(path, cookie):
    headers = [(b"host", b"testserver"), (b"origin", b"http://testserver"), (b"cookie", f"sessionid={cookie}".encode())]
    socket = WebsocketCommunicator(application, path, headers)
    await socket.connect(timeout=30)
    update = await socket.receive_from(30)
    await socket.disconnect(timeout=30)
    return json.dumps(json.loads(update))


def read_everything(client, run):
    """The run's pages, downloads and live updates, by address."""
    paths = {route.path.replace("{run_id}", str(run.pk)) for route in HTTP_ROUTES if route.path.startswith("/runs/")}
    paths = {path.replace("{number}", "1").replace("{name}", "failures") for path in paths}
    texts = {path: client.get(path).getvalue().decode("latin-1") for path in paths if "{" not in path}
    socket = f"/{socket_patterns[0].pattern}".replace("<uuid:run_id>", str(run.pk))
    return texts | {socket: first_update(socket, client.cookies["sessionid"].value)}


@pytest.mark.django_db(transaction=True)
def test_a_share_link_shows_the_kind_of_a_failure_and_not_what_the_solver_printed(make_project, team, owner):
    run, slots = lifecycle.start(make_project(), None, {"budget": 2}), FakeSlots(team)
    Coordinator(only={run.pk}).tick()
    for job in slots.claim():
        slots.report(job, reason=f"exit status 3: cannot open {PRINTED}", log=PRINTED)
    Coordinator(only={run.pk}).tick()
    member, guest = Client(), Client()
    member.force_login(owner)
    guest.get(sharing.share(run, "", None, owner)[1])

    quoting = [
        path for path, text in read_everything(member, run).items() if f"status 3: cannot open {PRINTED}" in text
    ]
    seen = read_everything(guest, run)
    assert len(quoting) >= 7
    assert [path for path, text in seen.items() if PRINTED in text] == []
    assert [path for path in quoting if "exit status 3" not in seen[path]] == []
