"""`optserver serve`, and the coordinator process that it keeps alive."""

import logging
import os
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack
from typing import Annotated

import typer

from optserver.cli.signals import stop_on_signal
from optserver.cli.startup import DEFAULT_SLOTS, Data, open_data
from optserver_worker.cli import MOST_SLOTS

logger = logging.getLogger(__name__)
EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    workers: Annotated[
        int, typer.Option(min=0, max=MOST_SLOTS, help="Solvers to run at once on this machine.")
    ] = DEFAULT_SLOTS,
    data: Data = None,
) -> None:
    """Start the dashboard, the coordinator and local slots, and print where to log in."""
    from optserver.cli import web_server

    listener = web_server.listen(host, port)
    local_address, port = web_server.address_of(listener), listener.getsockname()[1]
    names = [socket.gethostname(), socket.getfqdn(), *_own_addresses()] if host in EVERY_ADDRESS else [host]
    names = [f"[{name}]" if ":" in name else name for name in names]
    os.environ["OPTSERVER_HOSTS"] = " ".join([os.environ.get("OPTSERVER_HOSTS", ""), *names])
    open_data(data)

    from django.conf import settings
    from django.db import DatabaseError, close_old_connections
    from django.urls import reverse

    from optserver.asgi import application
    from optserver.dispatch.own_workers import OwnWorkers
    from optserver.teams.accounts import first_login_path

    stop, name = stop_on_signal(), f"local slots of {socket.gethostname()}:{port}"
    with ExitStack() as stack:
        web = stack.enter_context(web_server.serving(application, listener))
        parts: list[_CoordinatorProcess | OwnWorkers] = [stack.enter_context(_CoordinatorProcess(name))]
        if workers:
            folder = settings.DATA_FOLDER / "work" / "server"
            parts.append(stack.enter_context(OwnWorkers(name, "local", workers, local_address, folder)))
        typer.echo(f"optserver is running, with {workers} local slots and its data in {settings.DATA_FOLDER}")
        address, path = settings.PUBLIC_URL or f"http://{names[0]}:{port}", first_login_path()
        typer.echo(f"Log in once with: {address}{path}" if path else f"Log in at: {address}{reverse('login')}")
        while not stop.wait(1) and web.is_alive():
            try:
                for part in parts:
                    if part.restart_if_dead():
                        logger.warning("%s had stopped, and was started again", type(part).__name__)
            except DatabaseError as error:
                logger.warning("The database is not answering: %s", error)
            close_old_connections()


def coordinator(
    data: Data = None,
    name: Annotated[uuid.UUID | None, typer.Option(hidden=True)] = None,
) -> None:
    """Advance runs and send notifications, beside web processes that you start yourself. `serve` does this for you."""
    open_data(data)
    from optserver.coordinator.loop import Coordinator
    from optserver.notifications.delivery import Notifier

    stop = stop_on_signal()
    if name is not None:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    threading.Thread(target=Notifier().serve, args=[stop], name="notifier", daemon=True).start()
    Coordinator(name=name, in_parallel=True).serve(stop)


def _end_with_parent() -> None:
    """A step is one transaction, so there is nothing to finish first."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _own_addresses() -> list[str]:
    import psutil

    cards = psutil.net_if_addrs().values()
    return [entry.address for card in cards for entry in card if entry.family in (socket.AF_INET, socket.AF_INET6)]


class _CoordinatorProcess:
    def __init__(self, place: str) -> None:
        name = uuid.uuid5(uuid.NAMESPACE_URL, place)
        self._command = [sys.executable, "-P", "-m", "optserver", "coordinator", "--name", str(name)]

    def __enter__(self) -> "_CoordinatorProcess":
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, process_group=0)
        return self

    def __exit__(self, *error: object) -> None:
        self._process.communicate()

    def restart_if_dead(self) -> bool:
        if dead := self._process.poll() is not None:
            self.__enter__()
        return dead
