"""The record of an evaluation. Shares and scores run from 0 to 1."""

from typing import Literal

import msgspec

from bhava.errors import Notice

FORMAT = 1


class _Part(msgspec.Struct, frozen=True, kw_only=True):
    pass


class LabelScore(_Part, frozen=True):
    label: str
    clips: int
    precision: float
    recall: float
    f1: float
    auc: float | None  # against all other labels; absent when there are none


class Slice(_Part, frozen=True):
    value: str
    clips: int
    accuracy: float
    uar: float
    macro_f1: float
    uar_interval: tuple[float, float] | None  # absent for a single speaker


class ConfidenceBin(_Part, frozen=True):
    confidence: float
    accuracy: float
    clips: int


class Coverage(_Part, frozen=True):
    """Answering only from `min_confidence` up covers this share of the clips, this accurately."""

    min_confidence: float
    coverage: float
    accuracy: float


class Prediction(_Part, frozen=True):
    file: str
    start: float | None
    end: float | None
    speaker: str | None
    label: str
    predicted: str | None  # None: no speech was found
    confidence: float | None
    scores: dict[str, float]


class Evaluation(_Part, frozen=True, kw_only=True):
    format: int = FORMAT
    model: str
    protocol: str | None
    split_by_clip: bool
    warnings: list[Notice]
    clips: int
    speakers: int
    no_speech: int  # counted as wrong
    accuracy: float
    uar: float
    macro_precision: float
    macro_recall: float  # UAR under its other name
    macro_f1: float
    auc: float | None
    calibration_error: float | None  # over the clips that got an answer
    intervals: dict[str, tuple[float, float]]  # 95%
    resampled: Literal["speakers", "clips"]
    labels: list[str]
    per_label: list[LabelScore]  # the labels that the data has
    confusion: list[list[int]]  # [true label][answer], with a last column for no speech
    reliability: list[ConfidenceBin]
    coverage: list[Coverage]
    slices: dict[str, list[Slice]]
    unsliced: list[str]  # columns with too many values to be groups, such as a transcript
    predictions: list[Prediction]
