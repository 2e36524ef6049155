"""The model folder's format: `model.onnx`, and `model.json`, which says how to use it."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from bhava.errors import ModelError
from bhava.features.frontend import FrontEnd
from bhava.files import RESOURCES

FORMAT = 1
GRAPH_FILE, SPEC_FILE = "model.onnx", "model.json"
DEFAULT_MODEL = RESOURCES / "default"

Positive = Annotated[float, msgspec.Meta(gt=0)]
Stored = TypeVar("Stored")


class _Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Calibration(_Part, frozen=True):
    temperature: Positive = 1.0  # logits are divided by it


class Baseline(_Part, frozen=True):
    """The embedding of the average training voice, and how much of a person's distance from it to remove."""

    centre: list[float]
    strength: float = 1.0


class VoiceSupport(_Part, frozen=True):
    encoder: str  # voice files carry over between models that share it
    varied: Baseline
    neutral: Baseline | None = None  # absent when the model has no neutral label


class Credit(_Part, frozen=True):
    name: str
    licence: str | None = None
    credit: str | None = None


class Training(_Part, frozen=True):
    """What the model learnt from. Clips and speakers are hashes: leaks can be named, people cannot."""

    recipe: dict[str, Any] = {}
    sources: list[Credit] = []
    audio: list[str] = []
    speakers: list[str] = []


class Spec(_Part, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    labels: Annotated[list[str], msgspec.Meta(min_length=2)]  # in the order of the logits
    front_end: FrontEnd
    calibration: Calibration = Calibration()
    frame_steps: dict[str, Positive] = {}  # seconds a frame, for `frame_logits` and `attention.*` over time
    graph_sha256: str = ""
    reference: dict[str, float] = {}  # each label's logit for `reference_signal`
    voice: VoiceSupport | None = None
    training: Training = Training()

    def __post_init__(self) -> None:
        if len(set(self.labels)) != len(self.labels):
            raise ValueError("a label is listed twice")


class _Versioned(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


def decode_versioned(data: bytes, kind: type[Stored], newest: int, what: str) -> Stored:
    """Validate stored JSON, looking at its version first so that a newer file is not called damaged."""
    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if version <= newest:
            return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ModelError(f"{what} is damaged or of another kind: {error}.") from error
    raise ModelError(
        f"{what} has the newer format {version}; this Bhava reads up to {newest}. Upgrade Bhava."
    )


def read_folder(folder: Path) -> tuple[Spec, bytes]:
    if not folder.is_dir():
        raise ModelError(f"There is no model folder at {folder}.")
    try:
        spec = decode_versioned((folder / SPEC_FILE).read_bytes(), Spec, FORMAT, str(folder / SPEC_FILE))
        graph = (folder / GRAPH_FILE).read_bytes()
    except OSError as error:
        raise ModelError(
            f"{folder} is not a whole model folder: {error.filename}: {error.strerror}."
        ) from error
    if hashlib.sha256(graph).hexdigest() != spec.graph_sha256:
        raise ModelError(f"{folder / GRAPH_FILE} is damaged: it is not the file that {SPEC_FILE} describes.")
    return spec, graph
