"""Voice files: one person's baseline, which their speech is then judged against."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from bhava.audio.decode import Recording
from bhava.audio.samples import Floats
from bhava.audio.segment import Piece
from bhava.errors import AudioError, BhavaError, ModelError, Notice
from bhava.features.prosody import VoiceMeasures, measure_voice, pool
from bhava.files import write_whole
from bhava.inference.folder import Baseline, Positive, decode_versioned
from bhava.inference.model import Model
from bhava.parallel import ordered_map

FORMAT = 1
Kind = Literal["varied", "neutral"]

# Seconds of speech. One short sentence tells more about its words and mood than about its speaker.
MIN_SPEECH: dict[Kind, float] = {"neutral": 3.0, "varied": 10.0}
# With this much speech, half of a person's measured distance from the baseline is taken to be real.
_HALF_TRUST: dict[Kind, float] = {"neutral": 1.0, "varied": 3.0}


class Voice(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The mean embedding of a person's speech. It holds no audio, but it is personal, biometric data."""

    format: int = FORMAT
    encoder: str
    kind: Kind
    seconds: Positive
    embedding: list[float]
    measures: VoiceMeasures = VoiceMeasures()  # what explanations compare their speech with
    warnings: list[Notice] = []

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_bytes(Path(path).read_bytes(), f"The voice file {path}")
        except OSError as error:
            raise ModelError(f"The voice file {path} cannot be read: {error.strerror}.") from error

    @classmethod
    def from_bytes(cls, data: bytes, what: str = "The voice file") -> Self:
        return decode_versioned(data, cls, FORMAT, what)

    def to_bytes(self) -> bytes:
        """The file's content. Warnings are left out: they name the person's recordings."""
        return msgspec.json.encode(msgspec.structs.replace(self, warnings=[]))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(Path(path), self.to_bytes(), private=True)

    def shift(self, model: Model) -> Floats:
        """What to subtract from this person's embeddings."""
        encoder, baseline = _baseline(model, self.kind)
        if encoder != self.encoder:
            raise ModelError(
                "The voice file was made with another encoder. Enrol the person again with this model: "
                "`bhava enroll AUDIO... --model DIR --output FILE`."
            )
        if len(self.embedding) != len(baseline.centre) or not np.abs(self.embedding).max() < 1e6:
            raise ModelError("The voice file is damaged: its embedding does not fit. Enrol the person again.")
        trust = baseline.strength * self.seconds / (self.seconds + _HALF_TRUST[self.kind])
        shift: Floats = (trust * np.subtract(self.embedding, baseline.centre)).astype(np.float32)
        return shift


def enroll(model: Model, recordings: Iterable[Recording], *, neutral: bool = False) -> Voice:
    kind: Kind = "neutral" if neutral else "varied"
    encoder, baseline = _baseline(model, kind)
    total, seconds, warnings = np.zeros(len(baseline.centre)), 0.0, []
    measures = []

    def hear(piece: Piece) -> tuple[float, Floats, VoiceMeasures]:
        (embedding,) = model.run(piece.samples, ["embedding"])
        return piece.end - piece.start, embedding, measure_voice(piece.samples, model.spec.front_end.rate)

    for number, recording in enumerate(recordings, 1):
        name, before = recording.name or f"Recording {number}", seconds
        pieces = model.spec.front_end.tracks().cut(recording)
        try:
            for length, embedding, measured in ordered_map(hear, pieces):
                total += length * embedding
                seconds += length
                measures.append(measured)
        except AudioError as error:
            raise type(error)(f"{name}: {error}") from error
        warnings += recording.warnings
        if seconds == before:
            warnings.append(Notice("no_speech", f"{name} holds no speech and was skipped."))
    if seconds < MIN_SPEECH[kind]:
        advice = "" if neutral else ", in several moods, or enrol a few calm sentences with --neutral"
        raise BhavaError(
            f"Too little speech to enrol: {seconds:.1f} s, where {MIN_SPEECH[kind]:g} s are needed. "
            f"Add more recordings of this person{advice}."
        )
    return Voice(
        encoder=encoder,
        kind=kind,
        seconds=round(seconds, 2),
        embedding=(total / seconds).round(5).tolist(),
        measures=pool(measures),
        warnings=warnings,
    )


def _baseline(model: Model, kind: Kind) -> tuple[str, Baseline]:
    support = model.spec.voice
    if support is None:
        raise ModelError(
            f"{model.id} cannot use voices. Use the default model, or train with the `fast` recipe."
        )
    baseline = support.neutral if kind == "neutral" else support.varied
    if baseline is None:
        raise ModelError(f"{model.id} has no neutral label. Enrol varied speech instead, without --neutral.")
    return support.encoder, baseline
