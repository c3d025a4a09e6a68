"""The worker's end of a supervisor and its runner."""

import contextlib
import json
import math
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from optserver_worker.errors import Interrupted, SolverFailure, Trouble
from optserver_worker.process.output import Output
from optserver_worker.process.runner import send

CANCEL_SECONDS = 0.1  # between looks at a cancel
SUSPENDED_SECONDS = 1.0  # between two looks, past which the worker must have been suspended
CHUNK_BYTES = 64 * 1024
LAST_CHUNKS = 16  # a pipe holds at most 1 MiB; a thread that a solver left printing is not waited for


class SolverProcess:
    def __init__(self, environment: dict[str, str]) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-m", "optserver_worker.process.supervisor", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,  # out of reach of whatever kills the worker's process group
            )
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._channel, selectors.EVENT_READ)
        assert self._supervisor.stdout and self._supervisor.stderr
        self._pipes = (self._supervisor.stdout, self._supervisor.stderr)
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
            self._selector.register(pipe, selectors.EVENT_READ)
        self._ready = False

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    def call(
        self,
        request: dict[str, Any],
        timeout: float | None,
        output: Output,
        cancel: threading.Event,
        watch: Callable[[], None],
    ) -> dict[str, Any]:
        """The runner's reply, or `{"died": status}`. After that, or an exception, it has to be closed.

        `watch` is called several times a second while the solver runs.
        """
        if not self._ready and "ready" not in self._receive(math.inf, output, cancel, watch):
            raise Trouble(f"cannot start a solver's process: {output.last_error()}")
        self._ready = True
        send(self._channel, request)
        return self._receive(timeout or math.inf, output, cancel, watch)

    def close(self, output: Output | None = None) -> None:
        """Returns when the solver and all its descendants have ended."""
        assert self._supervisor.stdin
        self._supervisor.stdin.close()
        self._channel.close()
        while self.alive:
            self._read_rest(output or Output())
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._supervisor.wait(0.02)
        self._read_rest(output or Output())
        for resource in (self._selector, *self._pipes):
            resource.close()

    def _receive(
        self, seconds_left: float, output: Output, cancel: threading.Event, watch: Callable[[], None]
    ) -> dict[str, Any]:
        """Time in which the worker was suspended does not count, since a scheduler suspends the solver with it."""
        received = bytearray()
        last_look = last_watch = time.monotonic()
        while not (received.endswith(b"\n") and received.strip()):
            if cancel.is_set():
                raise Interrupted
            ready = self._selector.select(min(seconds_left, CANCEL_SECONDS))
            if seconds_left <= 0 and not any(key.fileobj is self._channel for key, _ in ready):
                raise SolverFailure("timeout")
            now = time.monotonic()
            seconds_left -= now - last_look if now - last_look < SUSPENDED_SECONDS else 0
            last_look = now
            if now - last_watch > CANCEL_SECONDS:
                last_watch = now
                watch()
            for key, _ in ready:
                if not (chunk := os.read(key.fd, CHUNK_BYTES)):
                    if key.fileobj is self._channel:
                        self._read_rest(output)
                        return {"died": -signal.SIGKILL}
                    self._selector.unregister(key.fileobj)
                elif key.fileobj is self._channel:
                    received += chunk
                else:
                    output.add(chunk, is_error=key.fileobj is self._supervisor.stderr)
        self._read_rest(output)
        return json.loads(received.strip().rpartition(b"\n")[2])

    def _read_rest(self, output: Output) -> None:
        for pipe in self._pipes:
            with contextlib.suppress(BlockingIOError):
                for _ in range(LAST_CHUNKS):
                    if not (chunk := os.read(pipe.fileno(), CHUNK_BYTES)):
                        break
                    output.add(chunk, is_error=pipe is self._supervisor.stderr)
