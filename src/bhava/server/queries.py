"""The options in a URL's query. One that is unknown or given twice is refused, never passed over."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from bhava.audio.raw import Encoding
from bhava.inference.pipeline import Options

_AnyCase = BeforeValidator(str.lower)


class NoQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Scoring(NoQuery):
    labels: str | None = Field(None, description="Choose among these labels only, as in `angry,neutral`.")
    min_confidence: float = Field(0.0, ge=0, le=1, description="Label anything less sure `uncertain`.")
    per_channel: bool = Field(False, description="Hear each channel apart.")
    whole: bool = Field(False, description="Skip speech detection and score all of the audio.")

    def options(self) -> Options:
        chosen: Any = self.model_dump(include=set(Scoring.model_fields))
        options: Options = chosen
        return options


class PredictQuery(Scoring):
    format: Annotated[Literal["json", "jsonl", "csv", "vtt", "textgrid", "audacity", "table"], _AnyCase] = (
        Field("json", description="The form of the answer.")
    )


class ExplainQuery(Scoring):
    label: str | None = Field(None, description="The label to explain. Default: the predicted one.")
    format: Annotated[Literal["json", "html", "svg"], _AnyCase] = Field(
        "json", description="The form of the answer."
    )


class EnrollQuery(NoQuery):
    neutral: bool = Field(False, description="The speech is calm, not in varied moods.")


class StreamQuery(Scoring):
    rate: int | None = Field(None, validation_alias=AliasChoices("rate", "sample_rate"))
    encoding: Annotated[Encoding, _AnyCase] = Encoding.S16LE
    channels: int = 1
    final_only: bool = False


def check_once(names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            advice = {"labels": " Join labels with commas.", "file": " Send one file a request."}.get(
                name, ""
            )
            raise HTTPException(422, f"`{name}` is given more than once.{advice}")
        seen.add(name)


def check_query(query: QueryParams) -> None:
    check_once([name for name, _ in query.multi_items()])
