"""What the routes share."""

import asyncio
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from bhava.inference.model import Model
from bhava.server.intake import Room
from bhava.server.metrics import Metrics
from bhava.server.settings import Limits
from bhava.server.workers import Workers


class Service:
    def __init__(self, model: Model, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.requests = Room(limits.requests, "requests")
        self.streams = Room(limits.streams, "live streams")
        self.workers = Workers(limits.requests)
        self.metrics = Metrics(self.requests, self.streams)
        self.stopping = asyncio.Event()


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]
