"""Sharing the cores between requests, in turns."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from bhava.parallel import usable_cores

Out = TypeVar("Out")

_TURN_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Share:
    """What one request may use. It calls `pause` often, which waits its turn or ends the work."""

    jobs: int
    pause: Callable[[], None]


class Workers:
    """Each request has a thread, but only one for each core runs. A long request goes to the back of
    the line between blocks of audio, so a short one never waits for it to end."""

    def __init__(self, requests: int) -> None:
        # First come, first served. Two at least, because drawing a long report cannot be paused.
        self._cores = asyncio.Semaphore(max(usable_cores(), 2))
        self._threads = ThreadPoolExecutor(requests, "request")
        # Live audio cannot wait in that line.
        self._live = ThreadPoolExecutor(usable_cores(), "stream")
        self._running = 0

    async def run(self, request: Request, work: Callable[[Share], Out]) -> Out:
        """Run `work` for a request whose body has been read."""
        gone = asyncio.ensure_future(request.receive())  # all that can still come is a disconnection
        self._running += 1
        try:
            async with self._cores:
                if gone.done():
                    raise ClientDisconnect
                share = Share(max(usable_cores() // self._running, 1), self._pauser(gone.done))
                return await asyncio.wrap_future(self._threads.submit(work, share))
        finally:
            self._running -= 1
            gone.cancel()

    async def run_live(self, work: Callable[[], Out]) -> Out:
        return await asyncio.wrap_future(self._live.submit(work))

    def _pauser(self, is_gone: Callable[[], bool]) -> Callable[[], None]:
        loop, began = asyncio.get_running_loop(), time.monotonic()

        def pause() -> None:
            nonlocal began
            if is_gone():
                raise ClientDisconnect
            if time.monotonic() - began > _TURN_SECONDS:
                asyncio.run_coroutine_threadsafe(self._next_turn(), loop).result()
                began = time.monotonic()

        return pause

    async def _next_turn(self) -> None:
        self._cores.release()
        await self._cores.acquire()
