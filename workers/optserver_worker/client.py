"""The lease protocol over HTTP."""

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
from optserver_worker.job import LONGEST_WAIT, Claim, Claimed, Heartbeat, Message, Pulse, Report, Reports

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)  # the last is repeated for as long as it takes
LOOPBACK = ("127.0.0.1", "localhost", "::1")
PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Answer = TypeVar("Answer")
Body = TypeVar("Body", bound=Message)


class Unreachable(Exception):
    """The server may answer later."""


class Refused(Exception):
    """The server has answered, and asking again will not help."""

    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        detail = response.headers.get("location") or " ".join(response.text.split())[:200]
        super().__init__(f"{response.status_code} {response.reason_phrase}: {detail}")


class Client:
    def __init__(self, server: str, token: str) -> None:
        try:
            url = httpx.URL(server)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise LaunchError(f"--server should be an address such as https://opt.example.org, not '{server}'")
        if not (token.isascii() and token.isprintable()):
            raise LaunchError("OPTSERVER_TOKEN holds characters that no token has")
        self.server = server.rstrip("/")
        self._lost = self._known = False
        self._http = httpx.Client(
            base_url=f"{self.server}/api/v1/worker/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(LONGEST_WAIT + 35, connect=10),
            limits=httpx.Limits(max_connections=None),  # each node of an MPI job may hold a claim open
            trust_env=url.host not in LOOPBACK,  # a site's proxy cannot reach this machine's own server
            verify=url.scheme == "https" and httpx.create_ssl_context(),  # certificates are slow to load
        )

    def claim(self, claim: Claim) -> Claimed:
        claimed = _parse(Claimed, self._post("claim", claim))
        self._known = True
        return claimed

    def heartbeat(self, heartbeat: Heartbeat) -> Pulse:
        return _parse(Pulse, self._post("heartbeat", heartbeat))

    def report(self, reports: list[Report]) -> None:
        _require_stored(self._post("report", Reports(reports=reports)))

    def file(self, lease: UUID, digest: str) -> bytes:
        return self._request("GET", f"leases/{lease}/files/{digest}").content

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        _require_stored(self._request("PUT", f"leases/{lease}/kept/{quote(name)}", content, "application/octet-stream"))

    def persist(self, request: Callable[[], Answer], stop: threading.Event) -> Answer:
        """Asks until the server answers, however long it is away. Raises `Interrupted` once `stop` is set."""
        pauses = itertools.chain(RETRY_SECONDS, itertools.repeat(RETRY_SECONDS[-1]))
        while True:
            try:
                answer = request()
            except Unreachable as error:
                if stop.wait(pause := next(pauses)):
                    raise Interrupted from None
                if pause == RETRY_SECONDS[-1] and not self._lost:
                    self._lost = True
                    log.warning("%s does not answer (%s). Trying on; no result is dropped.", self.server, error)
            else:
                if self._lost:
                    self._lost = False
                    log.warning("%s answers again.", self.server)
                return answer

    def _post(self, verb: str, message: Message) -> httpx.Response:
        return self._request("POST", verb, message.model_dump_json().encode())

    def _request(
        self, method: str, path: str, content: bytes | None = None, kind: str = "application/json"
    ) -> httpx.Response:
        try:
            response = self._http.request(method, path, content=content, headers={"Content-Type": kind})
        except httpx.RequestError as error:
            raise Unreachable(str(error) or type(error).__name__) from None
        if response.is_success:
            return response
        # Some proxies answer 404 or 403 while the server behind them restarts. The server's own refusals are JSON.
        is_proxy_s = self._known and "json" not in response.headers.get("content-type", "")
        is_too_large = response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        if response.is_server_error or response.status_code in PASSING or (is_proxy_s and not is_too_large):
            raise Unreachable(f"{response.status_code} {response.reason_phrase}")
        raise Refused(response)


def _require_stored(response: httpx.Response) -> None:
    if response.status_code != HTTPStatus.NO_CONTENT:
        raise Unreachable("something else answered in its place")  # a proxy's notice has stored nothing


def _parse(kind: type[Body], response: httpx.Response) -> Body:
    try:
        return kind.model_validate_json(response.content)
    except ValidationError:
        raise Unreachable("the answer is not an optserver's of this version") from None
