"""The web page, the one route made for it, and the API's reference."""

import json
import mimetypes
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.responses import FileResponse, HTMLResponse
from starlette.staticfiles import StaticFiles

from bhava.audio.decode import Recording
from bhava.files import utf8
from bhava.inference.explain import explain
from bhava.inference.pipeline import Pipeline
from bhava.reports.explanation import explanation_svg
from bhava.reports.explanation_sound import audio_url
from bhava.reports.formats import Format
from bhava.reports.html import render
from bhava.server.queries import Scoring
from bhava.server.uploads import Upload

router = APIRouter(include_in_schema=False)

_DOWNLOADS = {"CSV": Format.CSV, "WebVTT": Format.VTT, "TextGrid": Format.TEXTGRID, "JSON": Format.JSONL}


def static_files() -> StaticFiles:
    """The page's own files, and the stylesheets and script that it shares with the reports."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers will not run
    return StaticFiles(packages=[("bhava.server", "static"), ("bhava.reports", "templates")])


@router.get("/")
async def page() -> Response:
    return FileResponse(Path(__file__).with_name("static") / "index.html")


@router.get("/docs")
async def reference(request: Request) -> Response:
    return HTMLResponse(render("api.html", schema=request.app.openapi()))


@router.post("/view")
async def view(upload: Annotated[Upload, Depends()], query: Annotated[Scoring, Query()]) -> Response:
    """All that the page shows and offers for one recording, from one upload. Not for other programs."""
    return Response(await upload.analyse(query, _view), media_type="application/json")


def _view(pipeline: Pipeline, recording: Recording, jobs: int) -> bytes:
    explanation = explain(pipeline, recording, jobs=jobs)
    result, labels = explanation.result, pipeline.labels
    shown = {
        "record": result.to_dict(),
        "drawing": explanation_svg(explanation),
        # Bhava reads many formats that a browser cannot play.
        "sound": audio_url(explanation.sound) if explanation.sound.length else None,
        "voices": [
            {
                "channel": voice.channel,
                "against": voice.compared_with,
                "observations": [{"text": one.text, "verdict": one.verdict} for one in voice.observations],
            }
            for voice in explanation.voice
        ],
        "downloads": [
            {"title": title, "suffix": form.suffix, "text": form.header(labels) + form.render(result, labels)}
            for title, form in _DOWNLOADS.items()
        ],
    }
    return utf8(json.dumps(shown, ensure_ascii=False, allow_nan=False))
