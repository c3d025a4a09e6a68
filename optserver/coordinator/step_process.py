"""A child of the coordinator that takes runs' turns, and the coordinator's end of the socket to it."""

import gc
import os
import queue
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import NamedTuple
from uuid import UUID

from django.db import DatabaseError, InterfaceError

from optserver.coordinator.turns import Turns, note_outage
from optserver.runs.models import Run

START = (  # it collects garbage as seldom as its parent does
    f"import gc; gc.set_threshold{gc.get_threshold()}; "
    f"import django; django.setup(); import {__name__} as steps; steps.take_turns()"
)
LOAD_AFTER_SECONDS = 3.0


class TurnOrder(NamedTuple):
    run_id: UUID
    slots: int
    kept: set[UUID]
    """The runs whose last turn was in this process. What it remembers of any other is out of date."""


class StepProcess:
    """Its methods raise `EOFError` or `OSError` once the process has died."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", START], stdin=theirs.fileno(), process_group=0
            )
            self._connection = Connection(ours.detach())

    def wait_until_ready(self) -> None:
        self._connection.recv()

    def take_turn(self, order: TurnOrder) -> None:
        self._connection.send(order)
        self.wait_until_ready()

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()


def take_turns() -> None:
    """The child's whole life."""
    coordinator, turns = Connection(sys.stdin.fileno()), Turns()
    orders: queue.Queue[TurnOrder] = queue.Queue()
    threading.Thread(target=_listen, args=[coordinator, orders], daemon=True).start()
    while True:
        with suppress(OSError):  # the listener ends the process
            coordinator.send(None)
        order = _wait_for_order(orders)
        turns.keep_only(order.kept)
        try:
            if run := Run.objects.filter(pk=order.run_id, state=Run.State.RUNNING, owned=False).first():
                turns.give({run: order.slots})
        except (DatabaseError, InterfaceError) as error:
            turns.keep_only(())
            note_outage(error)


def _wait_for_order(orders: "queue.Queue[TurnOrder]") -> TurnOrder:
    """A process with nothing to do loads the search's libraries, so that a new run does not wait for them."""
    with suppress(queue.Empty):
        return orders.get(timeout=LOAD_AFTER_SECONDS)
    import_module("optserver.core.search.auto")
    return orders.get()


def _listen(coordinator: Connection, orders: "queue.Queue[TurnOrder]") -> None:
    """The process ends with its coordinator. A step is one transaction, so there is nothing to finish first."""
    with suppress(EOFError, OSError):
        while True:
            orders.put(coordinator.recv())
    os._exit(0)
