"""Listening on a socket until told to stop."""

import asyncio
import ctypes
import logging
import platform
import signal
import socket

import uvicorn
from fastapi import FastAPI

from bhava.errors import BhavaError
from bhava.server.access import is_loopback
from bhava.server.service import Service

_STREAM_GRACE = 5.0  # seconds for live streams to get their last readings
_M_ARENA_MAX = -8  # from glibc's malloc.h


def check_exposure(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise BhavaError(
            f"Listening on {host or 'every address'} would let other machines use the service. "
            "Set BHAVA_TOKEN to a secret that they must send, or leave --host out."
        )


def bind(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        cause = getattr(error, "strerror", None) or str(error)
        raise BhavaError(f"Cannot listen on {host}, port {port}: {cause.partition(' (')[0]}.") from error
    # asyncio does not set this on connections from such a socket, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._service: Service = app.state.service
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="warning",
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws_max_size=self._service.limits.message_bytes,
            ws_per_message_deflate=False,  # audio hardly shrinks, and silence would swell a thousandfold
            ws_ping_interval=None,  # the idle limit finds dead streams; a pong can be stuck behind audio
        )
        super().__init__(config)
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bytes of bad uploads

    def run_until_stopped(self, listener: socket.socket) -> None:
        # uvicorn raises the signal again when it is done, which would make a clean stop look like a kill.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self.handle_exit)
        if platform.libc_ver()[0] == "glibc":
            # Otherwise each request's thread gets a heap of its own, and each heap keeps its largest size.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        self.run([listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for requests in flight, but would cut live streams off mid-segment."""
        self._service.stopping.set()
        clock = asyncio.get_running_loop().time
        deadline = clock() + _STREAM_GRACE
        while self._service.streams.taken and clock() < deadline:
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)
