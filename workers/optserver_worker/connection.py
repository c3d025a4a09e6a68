"""The lease protocol over HTTP."""

import hashlib
import itertools
import logging
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx
from pydantic import ValidationError

from optserver_worker.errors import Interrupted, LaunchError
from optserver_worker.http_client import open_http_client
from optserver_worker.job import LONGEST_WAIT, Claim, Claimed, Heartbeat, HeartbeatAnswer, Message, Report, Reports

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)  # the last is repeated for as long as it takes
TEMPORARY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
PART_BYTES = 768 * 1024  # of one request; nginx takes 1 MB by default
SMALLEST_PART_BYTES = 2048
BINARY = "application/octet-stream"

Answer = TypeVar("Answer")
Body = TypeVar("Body", bound=Message)


class Unreachable(Exception):
    """The server may answer later."""


class TooLarge(Unreachable):
    """A proxy has a size limit. The next try sends smaller parts."""


class Refused(Exception):
    """The server has answered, and asking again will not help."""

    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        detail = response.headers.get("location") or " ".join(response.text.split())[:200]
        super().__init__(f"{response.status_code} {response.reason_phrase}: {detail}")


class ServerConnection:
    def __init__(self, server: str, token: str) -> None:
        self.server = server.rstrip("/")
        self._is_lost = self._has_answered = False
        self._part_bytes = PART_BYTES
        try:
            self._http = open_http_client(
                server,
                "/api/v1/worker/",
                token,
                timeout=httpx.Timeout(LONGEST_WAIT + 35, connect=10),
                limits=httpx.Limits(max_connections=None),  # each node of an MPI job may hold a claim open
            )
        except ValueError as error:
            raise LaunchError(str(error)) from None

    def claim(self, claim: Claim) -> Claimed:
        claimed = _parse(Claimed, self._post("claim", claim))
        self._has_answered = True
        return claimed

    def heartbeat(self, heartbeat: Heartbeat) -> HeartbeatAnswer:
        return _parse(HeartbeatAnswer, self._post("heartbeat", heartbeat))

    def report(self, reports: list[Report]) -> None:
        _require_stored(self._post("report", Reports(reports=reports)))

    def report_in_parts(self, report: Report) -> None:
        digest = self._upload_parts(report.lease, report.model_dump_json().encode())
        _require_stored(self._request("POST", f"leases/{report.lease}/report?parts={digest}"))

    def fits_in_request(self, reports: list[Report]) -> bool:
        return sum(len(report.model_dump_json().encode()) for report in reports) <= self._part_bytes

    def fetch_part(self, lease: UUID, digest: str, offset: int) -> bytes:
        return self._request("GET", f"leases/{lease}/files/{digest}?offset={offset}").content

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        path = f"leases/{lease}/kept/{quote(name)}"
        if len(content) > self._part_bytes:
            path, content = f"{path}?parts={self._upload_parts(lease, content)}", b""
        _require_stored(self._request("PUT", path, content, BINARY))

    def persist(self, request: Callable[[], Answer], stop: threading.Event) -> Answer:
        """Asks until the server answers, however long it is away. Raises `Interrupted` once `stop` is set."""
        pauses = itertools.chain(RETRY_SECONDS, itertools.repeat(RETRY_SECONDS[-1]))
        while True:
            try:
                answer = request()
            except Unreachable as error:
                if stop.wait(pause := next(pauses)):
                    raise Interrupted from None
                if pause == RETRY_SECONDS[-1] and not self._is_lost:
                    self._is_lost = True
                    log.warning(
                        "%s does not answer (%s). The worker keeps trying, and no result is dropped.",
                        self.server,
                        error,
                    )
            else:
                if self._is_lost:
                    self._is_lost = False
                    log.warning("%s answers again.", self.server)
                return answer

    def _upload_parts(self, lease: UUID, content: bytes) -> str:
        """Returns the digest by which a later request names the whole."""
        digest, size = hashlib.sha256(content).hexdigest(), self._part_bytes
        for offset in range(0, len(content), size):
            path = f"leases/{lease}/parts/{digest}?offset={offset}"
            _require_stored(self._request("PUT", path, content[offset : offset + size], BINARY))
        return digest

    def _post(self, verb: str, message: Message) -> httpx.Response:
        return self._request("POST", verb, message.model_dump_json().encode())

    def _request(self, method: str, path: str, content: bytes = b"", kind: str = "application/json") -> httpx.Response:
        try:
            response = self._http.request(method, path, content=content, headers={"Content-Type": kind})
        except httpx.RequestError as error:
            raise Unreachable(str(error) or type(error).__name__) from None
        if response.is_success:
            return response
        status = f"{response.status_code} {response.reason_phrase}"
        if response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            self._part_bytes = min(self._part_bytes, max(len(content) // 2, SMALLEST_PART_BYTES))
            raise TooLarge(status)
        # Some proxies answer 404 or 403 while the server behind them restarts. The server's own refusals are JSON.
        is_from_proxy = self._has_answered and "json" not in response.headers.get("content-type", "")
        if response.is_server_error or response.status_code in TEMPORARY or is_from_proxy:
            raise Unreachable(status)
        raise Refused(response)


def _require_stored(response: httpx.Response) -> None:
    if response.status_code != HTTPStatus.NO_CONTENT:
        raise Unreachable("something else answered in its place")  # a proxy's notice has stored nothing


def _parse(kind: type[Body], response: httpx.Response) -> Body:
    try:
        return kind.model_validate_json(response.content)
    except ValidationError:
        raise Unreachable("the answer is not an optserver's of this version") from None
