"""One reader for each watched run in this process, whose updates go to all its members; and one for its guests."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async

from optserver.storage import wakeups
from optserver.web.live.reader import Reader

REST_SECONDS = 0.04  # between updates, so that a fast run sends few and large ones
MOST_WAITING = 200  # updates for one viewer; one who reads too slowly is dropped, and catches up on reconnecting

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Viewer:
    after: int | None
    """The cursor from which it has yet to catch up."""
    updates: asyncio.Queue[str | None] = field(default_factory=asyncio.Queue)
    """None ends the connection."""


class Feed:
    def __init__(self, run_id: UUID, is_for_guests: bool) -> None:
        self.viewers: set[Viewer] = set()
        self.bell = wakeups.Alarm()
        self._run_id, self._is_for_guests = run_id, is_for_guests
        self._task = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        async with ThreadSensitiveContext():  # a thread of its own, so that a large run holds up no other
            try:
                with wakeups.listening(self.bell.ring, wakeups.run_topic(self._run_id)):
                    reader = await database_sync_to_async(Reader)(self._run_id, self._is_for_guests)
                    while self.viewers:
                        await self._deliver(reader)
                        await asyncio.sleep(REST_SECONDS)
                        if reader.may_measure:
                            await database_sync_to_async(reader.measure)()
                            self._tell_all(reader.hypervolume)
                        await self.bell.wait()
            except Exception:
                _log.exception("the live updates of run %s broke off", self._run_id)
            finally:
                del _feeds[self._run_id, self._is_for_guests]
                for viewer in self.viewers:
                    viewer.updates.put_nowait(None)

    async def _deliver(self, reader: Reader) -> None:
        """All reading is in this one task, so no viewer gets an older state of a row after a newer one."""
        newcomers = {viewer: viewer.after for viewer in self.viewers if viewer.after is not None}
        if update := await database_sync_to_async(reader.advance)():
            self._tell_all(update)
        catch_ups = {after: await database_sync_to_async(reader.catch_up)(after) for after in set(newcomers.values())}
        for viewer, after in newcomers.items():
            viewer.updates.put_nowait(catch_ups[after])
            if reader.hypervolume:
                viewer.updates.put_nowait(reader.hypervolume)
            viewer.after = None

    def _tell_all(self, update: str) -> None:
        for viewer in self.viewers:
            if viewer.after is None and (waiting := viewer.updates.qsize()) <= MOST_WAITING:
                viewer.updates.put_nowait(update if waiting < MOST_WAITING else None)


_feeds: dict[tuple[UUID, bool], Feed] = {}


@contextmanager
def watching(run_id: UUID, is_guest: bool, after: int) -> Iterator[Viewer]:
    if (run_id, is_guest) not in _feeds:
        _feeds[run_id, is_guest] = Feed(run_id, is_guest)
    feed, viewer = _feeds[run_id, is_guest], Viewer(after)
    feed.viewers.add(viewer)
    feed.bell.ring()
    try:
        yield viewer
    finally:
        feed.viewers.discard(viewer)
