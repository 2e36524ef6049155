"""Scoring an exported model on labelled clips, exactly as `predict` would hear them."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from bhava.audio.decode import Recording
from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.corpora.audio import fingerprint, fingerprints, map_clips
from bhava.corpora.dataset import Clip, Dataset, some
from bhava.errors import BhavaError, Notice
from bhava.evaluation.leaks import leaks
from bhava.evaluation.scorecard import Evaluation, score
from bhava.inference.pipeline import Pipeline


def evaluate(
    pipeline: Pipeline,
    dataset: Dataset,
    *,
    degrade: Callable[[Clip, Floats], Floats] | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """`degrade` changes each clip's (samples, channels) block, at the model's rate, before it is heard."""
    spec, clips = pipeline.model.spec, dataset.only(pipeline.labels).clips
    if not clips:
        raise BhavaError(
            f"The data's labels ({some(dataset.labels, 12)}) are none of those that the model chooses among "
            f"({', '.join(pipeline.labels)})."
        )
    rate = spec.front_end.rate

    def hear(clip: Clip, block: Floats) -> tuple[list[float], str]:
        heard = degrade(clip, block) if degrade else block
        result = pipeline.run(Recording(heard, rate, sample_rate=rate, name=str(clip.path)), jobs=1)
        scores = [result.scores.get(label, np.nan) for label in pipeline.labels]
        return scores, fingerprint(block) if rate == SPEECH_RATE else ""

    warnings = [*dataset.warnings, *_label_notices(pipeline, dataset, clips)]
    results = map_clips(hear, clips, rate, description="Listening", jobs=jobs, warnings=warnings)
    audio = [each for _, each in results]
    if rate != SPEECH_RATE and spec.training.audio:  # fingerprints are of the samples at 16 kHz
        audio = fingerprints(clips, jobs=jobs)
    warnings = leaks(spec.training, clips, audio) + warnings
    return score(
        clips, pipeline.labels, [row for row, _ in results], model=pipeline.model.id, warnings=warnings
    )


def _label_notices(pipeline: Pipeline, dataset: Dataset, scored: Sequence[Clip]) -> list[Notice]:
    kept = {clip.label for clip in scored}
    if not (left := Counter(clip.label for clip in dataset.clips if clip.label not in kept)):
        return []
    narrowed = len(pipeline.labels) < len(pipeline.model.spec.labels)
    message = (
        f"{left.total():,} clip(s) are left out of every figure, because their label is not "
        f"{'among those chosen' if narrowed else 'one that the model has'}: "
        f"{some((f'{label} ({count:,})' for label, count in sorted(left.items())), 20)}."
    )
    return [Notice("labels_left_out", message)]
