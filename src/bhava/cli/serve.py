"""`bhava serve`."""

import os
from typing import Annotated

from typer import Option

from bhava.cli import options as opt
from bhava.progress import say
from bhava.server.settings import MEGABYTE, Limits, Settings

_USUAL = Limits()


def serve(
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="Any but a loopback address needs BHAVA_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option("--port", metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    model: opt.ModelFolder = None,
    allow_host: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="A name that clients call the service by. Repeatable."),
    ] = None,
    max_upload: Annotated[
        int, Option("--max-upload", metavar="MB", min=1, help="The largest request.")
    ] = _USUAL.upload_bytes // MEGABYTE,
    max_duration: Annotated[
        int, Option("--max-duration", metavar="SECONDS", min=1, help="The most audio in a request.")
    ] = int(_USUAL.audio_seconds),
    max_idle: Annotated[
        int, Option("--max-idle", metavar="SECONDS", min=1, help="The longest stall of an upload or stream.")
    ] = int(_USUAL.idle_seconds),
    max_queue: Annotated[
        int, Option("--max-queue", metavar="N", min=1, help="The most requests at once.")
    ] = _USUAL.requests,
    max_streams: Annotated[
        int, Option("--max-streams", metavar="N", min=1, help="The most live streams at once.")
    ] = _USUAL.streams,
) -> None:
    """Serve the HTTP API and the web page. If BHAVA_TOKEN is set, clients must send it."""
    from bhava.inference.recognizer import load
    from bhava.server.app import create_app
    from bhava.server.run import Server, bind, check_exposure

    token = os.environ.get("BHAVA_TOKEN", "").strip() or None
    check_exposure(host, token)
    limits = Limits(
        upload_bytes=max_upload * MEGABYTE,
        audio_seconds=max_duration,
        idle_seconds=max_idle,
        requests=max_queue,
        streams=max_streams,
    )
    settings = Settings(token=token, hosts=frozenset([host, *(allow_host or [])]), limits=limits)
    server = Server(create_app(load(model), settings))
    with bind(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        say(f"Bhava is at http://{address}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        server.run_until_stopped(listener)
