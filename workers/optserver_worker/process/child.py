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
from typing import Any

from optserver_worker.errors import Interrupted, SolverFailure, Trouble
from optserver_worker.process.output import Output
from optserver_worker.process.runner import send

CANCEL_SECONDS = 0.1  # between looks at a cancel
CHUNK_BYTES = 64 * 1024
LAST_CHUNKS = 16  # a pipe holds at most 1 MiB; a thread that a solver left printing is not waited for


class Child:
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
        self, request: dict[str, Any], timeout: float | None, output: Output, cancel: threading.Event
    ) -> dict[str, Any]:
        """The runner's reply, or `{"died": status}`. After that, or an exception, the child has to be closed."""
        if not self._ready and "ready" not in self._receive(math.inf, output, cancel):
            raise Trouble(f"cannot start a solver's process: {output.last_error()}")
        self._ready = True
        send(self._channel, request)
        return self._receive(time.monotonic() + (timeout or math.inf), output, cancel)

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

    def _receive(self, deadline: float, output: Output, cancel: threading.Event) -> dict[str, Any]:
        received = bytearray()
        while not (received.endswith(b"\n") and received.strip()):
            if cancel.is_set():
                raise Interrupted
            if (left := deadline - time.monotonic()) < 0:
                raise SolverFailure("timeout")
            for key, _ in self._selector.select(min(left, CANCEL_SECONDS)):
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
