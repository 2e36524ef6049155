"""The public face of a model."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from bhava.audio.decode import Recording, Source
from bhava.inference import batch, voices
from bhava.inference.folder import DEFAULT_MODEL
from bhava.inference.model import Model
from bhava.inference.pipeline import Options, Pipeline
from bhava.inference.result import Result

if TYPE_CHECKING:
    from bhava.inference.explain import Explanation
    from bhava.inference.stream import Stream


class Recognizer:
    """Says which emotion a voice expresses. Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def labels(self) -> list[str]:
        return list(self.model.spec.labels)

    def predict(
        self,
        audio: Source,
        *,
        sample_rate: float | None = None,
        jobs: int | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Analyse a path, bytes, a binary file object, or samples with `sample_rate`.

        Samples are (samples,) or (samples, channels). Raises `AudioError` for what cannot be read.
        """
        return Pipeline(self.model, **options).run(self._recording(audio, sample_rate), jobs=jobs)

    def predict_many(
        self, inputs: Iterable[Source] | str | Path, *, jobs: int | None = None, **options: Unpack[Options]
    ) -> Iterator[Result]:
        """A record for each file, and for each recording in a folder. A bad file gives an `error` record."""
        return batch.predict_all(Pipeline(self.model, **options), batch.expand(_several(inputs)), jobs=jobs)

    def explain(
        self,
        audio: Source,
        *,
        sample_rate: float | None = None,
        label: str | None = None,
        **options: Unpack[Options],
    ) -> "Explanation":
        """The result of `predict`, with the evidence for `label` (by default, the predicted one)."""
        from bhava.inference.explain import MAX_SECONDS, explain

        rate = self.model.spec.front_end.rate
        recording = Recording(audio, rate, sample_rate=sample_rate, max_seconds=MAX_SECONDS)
        return explain(Pipeline(self.model, **options), recording, label=label)

    def stream(self, sample_rate: float, *, channels: int = 1, **options: Unpack[Options]) -> "Stream":
        """An object that takes live audio in chunks of any size."""
        from bhava.inference.stream import Stream

        return Stream(Pipeline(self.model, **options), sample_rate, channels)

    def enroll(
        self,
        inputs: Iterable[Source] | str | Path,
        *,
        neutral: bool = False,
        sample_rate: float | None = None,
    ) -> voices.Voice:
        """One person's baseline, from varied speech or, with `neutral`, from calm speech."""
        recordings = (self._recording(audio, sample_rate) for audio in batch.expand(_several(inputs)))
        return voices.enroll(self.model, recordings, neutral=neutral)

    def _recording(self, audio: Source, sample_rate: float | None) -> Recording:
        return Recording(audio, self.model.spec.front_end.rate, sample_rate=sample_rate)


def load(folder: str | os.PathLike[str] | None = None) -> Recognizer:
    """Load a model folder, or the default model."""
    return Recognizer(Model.load(DEFAULT_MODEL if folder is None else Path(folder)))


def _several(inputs: Iterable[Source] | Source) -> Iterable[Source]:
    one = isinstance(inputs, str | bytes | bytearray | memoryview) or any(
        hasattr(inputs, name) for name in ("read", "dtype")
    )
    return inputs if isinstance(inputs, Iterable) and not one else [inputs]  # type: ignore[list-item]
