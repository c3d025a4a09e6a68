"""The websocket of a run's page: `?after=CURSOR`, then updates for as long as the visitor may see the run."""

import asyncio
import random
from typing import Any
from urllib.parse import parse_qs

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer

from optserver.access import lookups
from optserver.storage import wakeups
from optserver.web.live import feed

REFUSED = 4403  # the page does not connect again after this code
TRY_AGAIN = 1013
SILENT_SECONDS = 20.0  # at most, so that a page can tell a quiet run from a dead connection
RECHECK_SECONDS = 10.0  # a link expires, and a session ends, without a wake-up


class RunConsumer(AsyncWebsocketConsumer):
    _serving: asyncio.Task[None] | None = None
    _is_guest = False

    async def connect(self) -> None:
        self._run_id = self.scope["url_route"]["kwargs"]["run_id"]
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ["0"])[0]
        if after.isdecimal() and len(after) <= 18 and await self._may_see():
            await self.accept()
            self._serving = asyncio.create_task(self._serve(int(after)))
        else:
            await self.close()

    async def disconnect(self, code: Any) -> None:
        if self._serving:
            self._serving.cancel()

    async def _serve(self, after: int) -> None:
        code = TRY_AGAIN
        with feed.watching(self._run_id, self._is_guest, after) as viewer:
            sending, guarding = asyncio.create_task(self._forward(viewer)), asyncio.create_task(self._guard())
            try:
                await asyncio.wait([sending, guarding], return_when=asyncio.FIRST_COMPLETED)
                if guarding.done() and not guarding.exception():
                    code = REFUSED
            finally:
                sending.cancel()
                guarding.cancel()
        await self.close(code)

    async def _forward(self, viewer: feed.Viewer) -> None:
        while True:
            try:
                update = await asyncio.wait_for(viewer.updates.get(), SILENT_SECONDS)
            except TimeoutError:
                update = "{}"
            if update is None:
                return
            await self.send(text_data=update)

    async def _guard(self) -> None:
        """Returns once the visitor has lost the right to the run."""
        with wakeups.alarm(wakeups.ACCESS) as bell:
            while True:
                await bell.wait(RECHECK_SECONDS * random.uniform(0.5, 1))  # viewers who came together check apart
                if not await self._may_see():
                    return

    async def _may_see(self) -> bool:
        """As much as at first: a member who is left with only a share link may not."""
        granted = await database_sync_to_async(lookups.socket_run)(self.scope, self._run_id)
        if granted and not self._serving:
            self._is_guest = not granted.is_member
        return granted is not None and (granted.is_member or self._is_guest)
