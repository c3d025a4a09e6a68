"""Getting finished results to the server."""

import logging
import threading
from collections.abc import Iterable
from uuid import UUID

from optserver_worker.connection import Refused, ServerConnection, Unreachable
from optserver_worker.job import Report
from optserver_worker.spool import Spool

log = logging.getLogger(__name__)

BATCH = 32  # reports in a request


class Outbox:
    """A report leaves the spool only when the server has stored it."""

    def __init__(self, connection: ServerConnection, spool: Spool, stop: threading.Event) -> None:
        self.spool = spool
        self._connection, self._stop = connection, stop
        self._waiting: dict[UUID, Report] = {}
        self._reserved: set[UUID] = set()  # left to a claim, which carries them
        self._refused: set[UUID] = set()
        self._batch_size = BATCH
        self._changed = threading.Condition()

    def queue(self, reports: Iterable[Report]) -> None:
        with self._changed:
            self._waiting |= {report.lease: report for report in reports}
            self._changed.notify_all()

    def fits_in_claim(self, report: Report) -> bool:
        return self._connection.fits_in_request([report]) and not self.spool.has_files(report.lease)

    def reserve(self, report: Report) -> None:
        """Queues a report that the caller will send with a claim. It must then call `release`."""
        with self._changed:
            self._reserved.add(report.lease)
            self._waiting[report.lease] = report

    def release(self, reserved: Iterable[Report], stored: list[UUID]) -> None:
        """What the claim did not get stored is sent like any other report."""
        for lease in stored:
            self.spool.discard(lease)
        with self._changed:
            self._reserved -= {report.lease for report in reserved}
            self._forget(stored)

    def adopt(self, older_than: float | None = None) -> None:
        """Takes on what a dead worker left in the spool."""
        self.queue([report for report in self.spool.reports(older_than) if report.lease not in self._refused])

    def leases(self) -> list[UUID]:
        with self._changed:
            return list(self._waiting)

    def wait_until_empty(self, timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout)

    def send_forever(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(self._next_batch)
            self._connection.persist(self._send_next, self._stop)

    def _next_batch(self) -> list[Report]:
        return [report for lease, report in self._waiting.items() if lease not in self._reserved][: self._batch_size]

    def _forget(self, leases: Iterable[UUID]) -> None:
        with self._changed:
            for lease in leases:
                self._waiting.pop(lease, None)
            self._changed.notify_all()

    def _send_next(self) -> None:
        """After an error, reports go singly and in turn, so that one which the server chokes on holds up no other."""
        with self._changed:
            batch = self._next_batch()
        if not batch:  # a claim has taken them over since the last try
            return
        try:
            self._send(batch)
        except Unreachable:
            self._batch_size = 1
            with self._changed:
                self._waiting[batch[0].lease] = self._waiting.pop(batch[0].lease)
            raise
        self._batch_size = BATCH
        self._forget(report.lease for report in batch)

    def _send(self, batch: list[Report]) -> None:
        try:
            self._deliver(batch)
        except Refused as refusal:
            if len(batch) > 1:
                for report in batch:
                    self._send([report])
            else:
                self._refused.add(batch[0].lease)
                log.warning("The server refused a result (%s). It stays on disk for another worker.", refusal)
        else:
            for report in batch:
                self.spool.discard(report.lease)

    def _deliver(self, batch: list[Report]) -> None:
        for report in batch:
            for name, content in self.spool.kept(report.lease):
                try:
                    self._connection.keep(report.lease, name, content)
                except Refused as refusal:
                    log.warning("The server did not take the file %s (%s).", name, refusal)
        if self._connection.fits_in_request(batch):
            self._connection.report(batch)
        else:
            for report in batch:
                self._connection.report_in_parts(report)
