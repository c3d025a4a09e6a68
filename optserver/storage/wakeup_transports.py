"""How wake-ups cross between processes: Unix sockets on one machine, Redis between several."""

import atexit
import shutil
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

Receiver = Callable[[str], None]


class Transport(Protocol):
    def send(self, message: str) -> None:
        """To every other process that listens. Never raises, and hardly waits."""

    def listen(self, receive: Receiver) -> None:
        """Starts a thread that passes on the other processes' messages."""


class SocketTransport:
    """Each listener leaves a link to its socket in one folder, whose own path may be too long for a socket's."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._name = folder, uuid.uuid4().hex
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

    def send(self, message: str) -> None:
        for link in self._folder.glob("*"):
            if link.name != self._name:
                with suppress(OSError):  # a full queue means that the listener is awake already
                    try:
                        self._socket.sendto(message.encode(), socket.MSG_DONTWAIT, str(link.readlink()))
                    except (ConnectionRefusedError, FileNotFoundError):
                        _forget(link)

    def listen(self, receive: Receiver) -> None:
        address = Path(tempfile.mkdtemp(prefix="optserver-")) / "wakeups"
        inbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        inbox.bind(str(address))
        self._folder.mkdir(exist_ok=True)
        (self._folder / self._name).symlink_to(address)
        atexit.register(shutil.rmtree, address.parent, ignore_errors=True)

        def pass_on() -> None:
            while True:
                receive(inbox.recv(4096).decode())

        threading.Thread(target=pass_on, name="wakeups", daemon=True).start()


def _forget(link: Path) -> None:
    """Clears away what a killed listener left."""
    address = link.readlink()
    link.unlink()
    address.unlink()
    address.parent.rmdir()


class RedisTransport:
    CHANNEL = "optserver.wakeups"
    RETRY_SECONDS = 2.0  # how long Redis is left alone after an error, so that its outage slows no request

    def __init__(self, url: str) -> None:
        import redis

        self._client = redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1, retry=None)
        self._errors = (redis.RedisError, OSError)
        self._name = uuid.uuid4().hex
        self._quiet_until = 0.0

    def send(self, message: str) -> None:
        if time.monotonic() >= self._quiet_until:
            try:
                self._client.publish(self.CHANNEL, f"{self._name} {message}")
            except self._errors:
                self._quiet_until = time.monotonic() + self.RETRY_SECONDS

    def listen(self, receive: Receiver) -> None:
        threading.Thread(target=self._pass_on, args=[receive], name="wakeups", daemon=True).start()

    def _pass_on(self, receive: Receiver) -> None:
        while True:
            with suppress(*self._errors), self._client.pubsub(ignore_subscribe_messages=True) as subscription:
                subscription.subscribe(self.CHANNEL)
                while True:
                    if found := subscription.get_message(timeout=30):
                        sender, _, message = found["data"].decode(errors="replace").partition(" ")
                        if sender != self._name:
                            receive(message)
            time.sleep(self.RETRY_SECONDS)
