"""The routes and what stands in front of them, as one ASGI application."""

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import bhava
from bhava.inference.recognizer import Recognizer
from bhava.server import api, live, page, problems
from bhava.server.access import Access
from bhava.server.intake import Intake
from bhava.server.metrics import Counted
from bhava.server.service import Service
from bhava.server.settings import Settings

_DESCRIPTION = (
    "Which emotion a voice expresses, when, how surely and why. Options go in the query; recordings, voice "
    "files and turns are multipart files. Live audio goes to the WebSocket `/v1/stream`."
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page states the rest of its policy itself
    "X-Content-Type-Options": "nosniff",
}


def create_app(recognizer: Recognizer, settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    app = FastAPI(
        title="Bhava",
        version=bhava.__version__,
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from the network
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((*problems.EXPECTED, Exception), problems.respond),
    )
    app.state.service = service = Service(recognizer.model, settings.limits)
    for router in (api.router, live.router, page.router):
        app.include_router(router)
    app.mount("/static", page.static_files())
    paths = {getattr(route, "path", "") for route in (*api.router.routes, *page.router.routes)}
    # The last one added sees a request first.
    app.add_middleware(Intake, room=service.requests, limits=settings.limits)
    app.add_middleware(Access, settings=settings)
    app.add_middleware(_SafeHeaders)
    app.add_middleware(Counted, metrics=service.metrics, routes=paths)
    return app


class _SafeHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, receive, with_headers)
