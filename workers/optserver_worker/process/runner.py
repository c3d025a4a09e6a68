"""Inside a slot's warm process: one request, one solver call, one reply, each a line of JSON."""

import contextlib
import functools
import importlib
import json
import os
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

from optserver_worker.plain_values import make_plain
from optserver_worker.process.tree import adopt_orphans, end_descendants, has_leftovers

Solve = Callable[[dict[str, Any]], Any]


def send(channel: socket.socket, message: dict[str, Any]) -> None:
    # The first newline ends whatever a killed runner left half written.
    channel.sendall(b"\n" + json.dumps(message).encode() + b"\n")


def serve(channel: socket.socket) -> None:
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    pid = os.getpid()
    with contextlib.suppress(ConnectionError):
        send(channel, {"ready": True})
        for line in channel.makefile("rb"):
            if line.strip():
                request = json.loads(line)
                reply = _run_command(request) if "command" in request else _call_function(request)
                if os.getpid() != pid:  # a solver's fork: a second reply would pass for the next design's
                    return
                send(channel, reply)


def _run_command(request: dict[str, Any]) -> dict[str, Any]:
    adopt_orphans()
    start = time.perf_counter()
    process = subprocess.Popen(
        request["command"], shell=True, cwd=request["folder"], env=os.environ | request["variables"], process_group=0
    )
    status = process.wait()
    seconds = time.perf_counter() - start
    if has_leftovers(process.pid):
        end_descendants()
    return {"status": status, "seconds": seconds}


def _call_function(request: dict[str, Any]) -> dict[str, Any]:
    start, pid = time.perf_counter(), os.getpid()
    doing = f"cannot load {request['python'] or request['builtin']}: "
    os.environ.update(request["variables"])
    try:
        if request["python"]:
            solve = _python_solver(request["python"], request["folder"])
        else:
            solve = _builtin_solver(request["builtin"], tuple(request["options"].items()))
        doing, start = "", time.perf_counter()
        outputs = solve(request["design"])
        seconds = time.perf_counter() - start
        doing = "the solver's outputs cannot be stored: "
        return {"outputs": json.dumps(make_plain(outputs)), "seconds": seconds}
    except (Exception, SystemExit) as error:
        if os.getpid() != pid:  # a fork ends as it would in a script, with its own exit status
            raise
        traceback.print_exc()
        cause = ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
        status = error.code if isinstance(error, SystemExit) and error.code == os.EX_TEMPFAIL else None
        return {"reason": doing + cause, "status": status, "seconds": time.perf_counter() - start}
    finally:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):  # the solver may have closed it
                stream.flush()


def _python_solver(name: str, folder: str) -> Solve:
    os.chdir(folder)  # the solver may have left it
    if folder not in sys.path:
        sys.path.insert(0, folder)
    module, _, function = name.partition(":")
    return getattr(importlib.import_module(module), function)


@functools.lru_cache(maxsize=32)
def _builtin_solver(name: str, options: tuple[tuple[str, Any], ...]) -> Solve:
    from optserver_worker.solvers import builtin  # loads NumPy

    return builtin(name, dict(options))
