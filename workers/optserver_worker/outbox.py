"""Getting finished results to the server."""

import logging
import threading
from collections.abc import Iterable
from http import HTTPStatus
from uuid import UUID

from optserver_worker.client import Client, Refused, Unreachable
from optserver_worker.job import Report
from optserver_worker.spool import Spool

log = logging.getLogger(__name__)

BATCH = 32  # reports in a request; each may carry 128 KB of output


class Outbox:
    """A report leaves the spool only when the server has stored it."""

    def __init__(self, client: Client, spool: Spool, stop: threading.Event) -> None:
        self.spool = spool
        self._client, self._stop = client, stop
        self._waiting: dict[UUID, Report] = {}
        self._refused: set[UUID] = set()
        self._batch_size = BATCH
        self._changed = threading.Condition()

    def add(self, report: Report) -> None:
        self.spool.add(report)
        self._queue([report])

    def adopt(self, older_than: float | None = None) -> None:
        """Takes on what a dead worker left in the spool."""
        self._queue([report for report in self.spool.reports(older_than) if report.lease not in self._refused])

    def leases(self) -> list[UUID]:
        with self._changed:
            return list(self._waiting)

    def wait_until_empty(self, timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)

    def send_forever(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            self._client.persist(self._send_next, self._stop)

    def _queue(self, reports: Iterable[Report]) -> None:
        with self._changed:
            self._waiting |= {report.lease: report for report in reports}
            self._changed.notify_all()

    def _send_next(self) -> None:
        """After an error, reports go singly and in turn, so that one which the server chokes on holds up no other."""
        with self._changed:
            batch = list(self._waiting.values())[: self._batch_size]
        try:
            self._send(batch)
        except Unreachable:
            self._batch_size = 1
            with self._changed:
                self._waiting[batch[0].lease] = self._waiting.pop(batch[0].lease)
            raise
        self._batch_size = BATCH
        with self._changed:
            for report in batch:
                del self._waiting[report.lease]
            self._changed.notify_all()

    def _send(self, batch: list[Report]) -> None:
        try:
            self._deliver(batch)
        except Refused as refusal:
            if len(batch) > 1:
                for report in batch:
                    self._send([report])
            else:
                self._handle_refusal(batch[0], refusal)
        else:
            for report in batch:
                self.spool.discard(report.lease)

    def _deliver(self, batch: list[Report]) -> None:
        for report in batch:
            for name, content in self.spool.kept(report.lease):
                try:
                    self._client.keep(report.lease, name, content)
                except Refused as refusal:
                    log.warning("The server did not take the file %s (%s).", name, refusal)
        self._client.report(batch)

    def _handle_refusal(self, report: Report, refusal: Refused) -> None:
        if refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and report.log:
            self._send([report.model_copy(update={"log": ""})])
        elif refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and report.outputs:
            reason = "the outputs are larger than the server or its proxy takes"
            self._send([report.model_copy(update={"outputs": None, "reason": reason})])
        else:
            self._refused.add(report.lease)
            log.warning("The server refused a result (%s). It stays on disk for a worker with another token.", refusal)
