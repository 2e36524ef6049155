"""Counts and timings for Prometheus. Nothing here says what was heard."""

import time
from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bhava.server.intake import Room

_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self, requests: Room, streams: Room) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("bhava_requests", "HTTP requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "bhava_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self.audio = Counter("bhava_audio_seconds", "Audio analysed.", ["source"], registry=registry)
        queued = Gauge("bhava_requests_in_queue", "Uploading, waiting or being analysed.", registry=registry)
        queued.set_function(lambda: requests.taken)
        Gauge("bhava_streams_open", "Live streams.", registry=registry).set_function(lambda: streams.taken)


class Counted:
    """Counts and times every HTTP request, the refused ones too."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # A label for every path that strangers try would grow without bound.
        route = scope["path"] if scope["path"] in self._routes else "other"
        began, status = time.monotonic(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, note_status)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.monotonic() - began)
