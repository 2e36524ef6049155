"""Every failure, as one kind of body."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse

from bhava.errors import AudioError, BhavaError, LimitError
from bhava.reports.text import one_line

_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "idle",
    413: "over_limit",
    422: "bad_option",
    429: "too_fast",
    499: "client_gone",
    500: "internal_error",
    503: "busy",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}

EXPECTED = (HTTPException, RequestValidationError, BhavaError, RecursionError, ClientDisconnect)


class Problem(BaseModel):
    """`status` and `error` read as they do in the record of a file that failed."""

    status: Literal["error"] = "error"
    code: str = Field(description="A fixed word for programs.")
    error: str = Field(description="The cause, for people.")


def describe(error: Exception) -> tuple[int, Problem]:
    """The HTTP status and the body."""
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError() | ValidationError():
            status, message = 422, _invalid(error.errors())
        case LimitError():
            status, message = 413, str(error)
        case AudioError():
            return 422, Problem(code="bad_audio", error=one_line(str(error)))
        case BhavaError():
            status, message = 422, str(error)
        case RecursionError():  # how msgspec refuses it
            status, message = 422, "The JSON is nested too deeply."
        case ClientDisconnect():  # nobody reads this, but the metrics count it
            status, message = 499, "The client has gone."
        case _:  # its text could hold a path or a piece of the request
            status, message = 500, "Bhava failed. The server's log has the cause."
    return status, Problem(code=_CODES.get(status, _CODES[400]), error=one_line(message))


async def respond(_: HTTPConnection, error: Exception) -> JSONResponse:
    status, problem = describe(error)
    headers = {**_HEADERS.get(status, {}), **(getattr(error, "headers", None) or {})}
    return JSONResponse(problem.model_dump(), status, headers)


def _invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    return " ".join(_fault(fault) for fault in faults[:5])


def _fault(fault: Mapping[str, Any]) -> str:
    place = [str(part) for part in fault["loc"] if not isinstance(part, int)]
    name = place[-1]
    if place[0] == "body":
        return f"Send `{name}` as a multipart file with a file name, as `curl -F {name}=@PATH` does."
    if fault["type"] == "extra_forbidden":
        advice = (
            " A path cannot be given: send the file itself." if name in ("file", "voice", "turns") else ""
        )
        return f"There is no option `{name}` here.{advice}"
    return f"`{name}`: {fault['msg']}."
