"""The bounded queue, and the limits on an upload while it arrives."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bhava.server.problems import respond
from bhava.server.settings import MEGABYTE, Limits

_SLOWEST = 2_000  # bytes a second, on average; a slower upload would keep its place for ever


class Room:
    """A fixed number of places. Whoever finds none is sent away at once."""

    def __init__(self, size: int, what: str) -> None:
        self._size, self._what = size, what
        self.taken = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.taken >= self._size:
            raise HTTPException(
                503, f"The service is busy with {self._size} {self._what}. Try again shortly."
            )
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Intake:
    """Gives each POST a place before its body is read, so that waiting uploads are bounded too."""

    def __init__(self, app: ASGIApp, room: Room, limits: Limits) -> None:
        self._app, self._room, self._limits = app, room, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        request = Request(scope)
        try:
            _check_size(int(request.headers.get("content-length", 0)), self._limits)
            with self._room.place():
                return await self._app(scope, _Body(receive, self._limits), send)
        except HTTPException as refusal:
            return await (await respond(request, refusal))(scope, receive, send)


class _Body:
    """A `receive` that gives up on an upload that is too large or has stalled."""

    def __init__(self, receive: Receive, limits: Limits) -> None:
        self._receive, self._limits = receive, limits
        self._clock = asyncio.get_running_loop().time
        self._began, self._size, self._more = self._clock(), 0, True

    async def __call__(self) -> Message:
        if not self._more:  # only a disconnection can follow
            return await self._receive()
        deadline = min(self._clock(), self._began + self._size / _SLOWEST) + self._limits.idle_seconds
        try:
            async with asyncio.timeout_at(deadline):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "The upload has stalled.", {"Connection": "close"}) from None
        self._size += len(message.get("body", b""))
        self._more = message.get("more_body", False)
        _check_size(self._size, self._limits)
        return message


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        limit = f"{limits.upload_bytes / MEGABYTE:g} MB"
        raise HTTPException(413, f"The upload is larger than the limit of {limit}. Compress or split it.")
