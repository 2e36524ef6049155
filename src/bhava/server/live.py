"""The WebSocket `/v1/stream`: raw audio in, readings out."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import msgspec
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.types import Message

from bhava.audio.raw import RawDecoder
from bhava.errors import BhavaError, LimitError
from bhava.inference.pipeline import Pipeline
from bhava.inference.stream import Reading, Stream
from bhava.inference.voices import Voice
from bhava.server.problems import describe
from bhava.server.queries import StreamQuery, check_query
from bhava.server.service import Service, Shared

router = APIRouter()

PROTOCOL = "bhava"  # a browser that offers its token as a subprotocol needs one to be chosen
_CLOSE_CODES = {413: 1009, 503: 1013}  # otherwise 1008, a breach of policy
_REFUSALS = (HTTPException, BhavaError, ValidationError, RecursionError)


class _UseVoice(msgspec.Struct, tag="voice", forbid_unknown_fields=True):
    voice: msgspec.Raw


class _End(msgspec.Struct, tag="end", forbid_unknown_fields=True):
    pass


@router.websocket("/v1/stream")
async def stream(socket: WebSocket, service: Shared) -> None:
    # Accepted before any refusal, because a browser does not show why a handshake failed.
    await socket.accept(PROTOCOL if PROTOCOL in socket.scope.get("subprotocols", ()) else None)
    with suppress(WebSocketDisconnect, TimeoutError):  # the client has gone, or reads nothing
        try:
            with service.streams.place():
                await _Session(socket, service).run()
            code = 1000
        except _REFUSALS as error:
            status, problem = describe(error)
            await asyncio.wait_for(socket.send_json(problem.model_dump()), service.limits.idle_seconds)
            code = _CLOSE_CODES.get(status, 1008)
        await asyncio.wait_for(socket.close(code), service.limits.idle_seconds)


class _Session:
    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket, self._service, self._limits = socket, service, service.limits
        check_query(socket.query_params)
        self._query = query = StreamQuery.model_validate(dict(socket.query_params))
        self._rate = query.encoding.usual_rate if query.rate is None else query.rate
        if self._rate > self._limits.stream_rate or query.channels > self._limits.stream_channels:
            raise LimitError(
                f"A stream may have up to {self._limits.stream_rate} Hz "
                f"and {self._limits.stream_channels} channels."
            )
        self._stream = self._open(None)
        self._decoder = RawDecoder(query.encoding, query.channels)
        self._began = time.monotonic()

    async def run(self) -> None:
        """Unless the client has gone, what it sent gets its final readings however the stream ends."""
        try:
            while await self._take(await self._receive()):
                pass
        except _REFUSALS:
            await self._finish()
            raise
        await self._finish()

    def _open(self, voice: Voice | None) -> Stream:
        options = self._query.options()
        options["voice"] = voice
        return Stream(Pipeline(self._service.model, **options), self._rate, self._query.channels)

    async def _receive(self) -> Message:
        message = asyncio.ensure_future(self._socket.receive())
        stopping = asyncio.ensure_future(self._service.stopping.wait())
        idle = self._limits.idle_seconds
        done, pending = await asyncio.wait((message, stopping), timeout=idle, return_when="FIRST_COMPLETED")
        for task in pending:
            task.cancel()
        if message in done and message.result()["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        self._check_running()
        if not done:
            raise HTTPException(408, f"The stream sent nothing for {idle:g} seconds.")
        return message.result()

    def _check_running(self) -> None:
        if self._service.stopping.is_set():
            raise HTTPException(503, "The service is stopping.")

    async def _take(self, message: Message) -> bool:
        """Whether more is to come."""
        if (data := message.get("bytes")) is not None:
            await self._hear(data)
            return True
        try:
            order = msgspec.json.decode(message["text"], type=_UseVoice | _End)
        except msgspec.DecodeError as error:
            raise BhavaError(
                'Send audio as binary messages. A text message is {"type": "end"} '
                f'or {{"type": "voice", "voice": ...}}: {error}.'
            ) from error
        if isinstance(order, _End):
            return False
        if self._stream.duration:
            raise BhavaError("The voice must come before any audio.")
        self._stream = self._open(Voice.from_bytes(bytes(order.voice)))
        return True

    async def _hear(self, data: bytes) -> None:
        block, lead = self._decoder.push(data), self._limits.stream_lead_seconds
        if self._stream.duration + len(block) / self._rate > time.monotonic() - self._began + lead:
            raise HTTPException(
                429, f"The audio is more than {lead:g} seconds ahead of the clock. Upload it to /v1/predict."
            )
        # A second at a time, so that a long message does not hold up other streams.
        for start in range(0, len(block), self._rate):
            self._check_running()
            part = block[start : start + self._rate]
            push = partial(self._stream.push, part, provisional=not self._query.final_only)
            await self._send(await self._service.workers.run_live(push))
            self._service.metrics.audio.labels("stream").inc(len(part) / self._rate)

    async def _finish(self) -> None:
        await self._send(await self._service.workers.run_live(self._stream.finish))

    async def _send(self, readings: list[Reading]) -> None:
        for reading in readings:
            await asyncio.wait_for(self._socket.send_json(reading.to_dict()), self._limits.idle_seconds)
