"""A loaded model: samples in, logits out."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.errors import ModelError
from bhava.files import write_whole
from bhava.inference.folder import GRAPH_FILE, SPEC_FILE, Spec, read_folder
from bhava.runtime import open_session


class Model:
    """Holds no state between calls, so threads can share it."""

    def __init__(self, spec: Spec, graph: bytes) -> None:
        self.spec, self.graph = spec, graph
        self.id = f"{spec.name}@{hashlib.sha256(msgspec.json.encode(spec)).hexdigest()[:8]}"
        self._session = open_session(graph)
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        shapes = {given.name: given.shape for given in self._session.get_inputs()}
        self._no_shift = np.zeros(shapes["voice"][-1], np.float32) if "voice" in shapes else None

    def __reduce__(self) -> tuple[type[Self], tuple[Spec, bytes]]:
        """A session cannot be pickled, so another process opens its own."""
        return type(self), (self.spec, self.graph)

    @classmethod
    def load(cls, folder: Path) -> Self:
        spec, graph = read_folder(folder)
        try:
            model = cls(spec, graph)
            actual = model._reference_logits()
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"The model in {folder} is damaged: it does not run ({error}).") from error
        if not _is_reference(actual, spec):
            raise ModelError(
                f"The model in {folder} is damaged: it does not give its reference output. "
                f"Were the labels or the front end in {SPEC_FILE} edited?"
            )
        return model

    def save(self, folder: Path) -> None:
        """Write the folder's two files, with the checksum and reference output that `load` checks."""
        reference = dict(zip(self.spec.labels, self._reference_logits().tolist(), strict=True))
        digest = hashlib.sha256(self.graph).hexdigest()
        spec = msgspec.structs.replace(self.spec, graph_sha256=digest, reference=reference)
        write_whole(folder / GRAPH_FILE, self.graph)
        write_whole(folder / SPEC_FILE, msgspec.json.format(msgspec.json.encode(spec), indent=1) + b"\n")

    def run(
        self, samples: Floats, outputs: Sequence[str] = ("logits",), shift: Floats | None = None
    ) -> list[Floats]:
        """The graph's uncalibrated `outputs` for one piece. `shift` is subtracted from the embedding.

        Pieces are never batched: dynamic int8 scales are shared across a batch, so its clips would
        change each other's scores.
        """
        inputs = {"features": self.spec.front_end.extract(samples)[None]}
        if self._no_shift is not None:
            inputs["voice"] = (self._no_shift if shift is None else shift)[None]
        return [output[0] for output in self._session.run(list(outputs), inputs)]

    def _reference_logits(self) -> Floats:
        return self.run(reference_signal(self.spec.front_end.rate))[0]


def _is_reference(actual: Floats, spec: Spec) -> bool:
    if set(spec.reference) != set(spec.labels) or actual.shape != (len(spec.labels),):
        return False
    as_labelled = np.array([spec.reference[label] for label in spec.labels])
    as_saved = np.array(list(spec.reference.values()))
    # int8 arithmetic rounds differently from one processor to the next.
    close = np.abs(actual - as_labelled).max() <= 0.02 + 0.1 * np.ptp(as_labelled)
    # That allowance would hide a swap of two labels whose logits are near each other.
    return bool(close and np.linalg.norm(actual - as_labelled) <= np.linalg.norm(actual - as_saved))


def reference_signal(rate: int) -> Floats:
    """Half a second of a buzzy, rising vowel. Part of the folder format: it must never change."""
    time = np.arange(rate // 2) / rate
    sawtooth = (140 * time + 61 * time**2 + 0.013) % 1 - 0.5
    signal: Floats = (sawtooth * (0.1 + np.sin(2 * np.pi * time) ** 2) / 2).astype(np.float32)
    return signal
