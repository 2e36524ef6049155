"""The HTTP routes that programs call."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Query, Request, Response, UploadFile
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

import bhava
from bhava.audio.decode import Recording
from bhava.files import utf8
from bhava.inference import voices
from bhava.inference.explain import explain as explain_recording
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import Result
from bhava.reports.colours import palette
from bhava.reports.explanation import explanation_html, explanation_json, explanation_svg
from bhava.reports.formats import Format
from bhava.server.problems import Problem
from bhava.server.queries import EnrollQuery, ExplainQuery, NoQuery, PredictQuery
from bhava.server.service import Shared
from bhava.server.settings import Limits
from bhava.server.uploads import Upload, check_parts, recordings

JSON = "application/json"
_MEDIA_TYPES = {
    "json": JSON,
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "vtt": "text/vtt",
    "html": "text/html",
    "svg": "image/svg+xml",
}
_EXPLANATIONS = {"json": explanation_json, "html": explanation_html, "svg": explanation_svg}
_PROBLEM = {"model": Problem, "description": "The cause is in the body."}

router = APIRouter(responses={"4XX": _PROBLEM, 503: _PROBLEM})
# This only tells OpenAPI about the token. `Access` checks it, before a body is read.
_GUARDED = [Depends(HTTPBearer(auto_error=False, description="Needed if the service has a BHAVA_TOKEN."))]


class ModelInfo(BaseModel):
    model: str = Field(description="The same name as in each record.")
    version: str = Field(description="Bhava's version.")
    labels: list[str]
    colours: dict[str, str] = Field(description="Each label's colour in the page and in reports.")
    sample_rate: int = Field(description="The rate that the model hears; other rates are converted.")
    voices: bool = Field(description="Whether the model can use voice files.")
    limits: Limits


def _answers(*media_types: str, **more: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {} for media_type in media_types}, **more}}


@router.post(
    "/v1/predict",
    dependencies=_GUARDED,
    responses=_answers("application/x-ndjson", "text/csv", "text/vtt", "text/plain", model=Result),
)
async def predict(upload: Annotated[Upload, Depends()], query: Annotated[PredictQuery, Query()]) -> Response:
    """Say which emotion a recording expresses, and when."""
    form = Format.JSONL if query.format == "json" else Format(query.format)

    def work(pipeline: Pipeline, recording: Recording, jobs: int) -> bytes:
        result = pipeline.run(recording, jobs=jobs)
        return utf8(form.header(pipeline.labels) + form.render(result, pipeline.labels))

    body = await upload.analyse(query, work)
    return Response(body, media_type=_MEDIA_TYPES.get(query.format, "text/plain"))


@router.post("/v1/explain", dependencies=_GUARDED, responses=_answers("text/html", "image/svg+xml"))
async def explain(upload: Annotated[Upload, Depends()], query: Annotated[ExplainQuery, Query()]) -> Response:
    """The record of `/v1/predict` with the evidence for a label, or the same as a report or a drawing."""

    def work(pipeline: Pipeline, recording: Recording, jobs: int) -> bytes:
        explanation = explain_recording(pipeline, recording, label=query.label, jobs=jobs)
        return utf8(_EXPLANATIONS[query.format](explanation))

    return Response(await upload.analyse(query, work), media_type=_MEDIA_TYPES[query.format])


@router.post("/v1/enroll", dependencies=_GUARDED)
async def enroll(
    request: Request,
    service: Shared,
    file: Annotated[list[UploadFile], File(description="One or more recordings of one person.")],
    query: Annotated[EnrollQuery, Query()],
) -> Response:
    """Make a voice file, to send as `voice` with later requests. The service keeps no copy.

    It holds no audio, but it is personal, biometric data. The header `Bhava-Warnings` is a JSON list of
    the first warnings, such as a recording without speech.
    """
    await check_parts(request, many=("file",))
    voice = await service.workers.run(
        request,
        lambda share: voices.enroll(service.model, recordings(service, file, share), neutral=query.neutral),
    )
    # The body is the file itself, which must not name the person's recordings. Proxies refuse long headers.
    warnings = [{"code": warning.code, "message": warning.message[:120]} for warning in voice.warnings[:4]]
    return Response(voice.to_bytes(), media_type=JSON, headers={"Bhava-Warnings": json.dumps(warnings)})


@router.get("/v1/model", dependencies=_GUARDED)
async def model(service: Shared, _: Annotated[NoQuery, Query()]) -> ModelInfo:
    """The model's name and labels, and the service's limits."""
    spec = service.model.spec
    return ModelInfo(
        model=service.model.id,
        version=bhava.__version__,
        labels=spec.labels,
        colours=palette(spec.labels),
        sample_rate=spec.front_end.rate,
        voices=spec.voice is not None,
        limits=service.limits,
    )


@router.get("/healthz")
async def health() -> dict[str, str]:
    """Answers at once, however busy the service is. It needs no token."""
    return {"status": "ok"}


@router.get("/metrics", dependencies=_GUARDED, response_class=Response, responses=_answers("text/plain"))
async def metrics(service: Shared) -> Response:
    """Counts and timings, in Prometheus's text format."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
