"""Print every figure of the model card, through the code of `bhava evaluate` with default settings.

    python benchmarks/default_model.py --ravdess DIR --hindi DIR --ordinary DIR --wild DIR

`--wild` holds speech/ (unacted recordings), noise/ and rir/ (room responses).
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import fftconvolve

import bhava
from bhava.audio.decode import read_samples
from bhava.audio.find import find_recordings
from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.corpora.dataset import Clip, Dataset
from bhava.corpora.read import read_dataset
from bhava.evaluation.evaluate import evaluate
from bhava.evaluation.result import Evaluation
from bhava.evaluation.scorecard import score
from bhava.inference.pipeline import Pipeline

Degrade = Callable[[Clip, Floats], Floats]
Row = tuple[str, str]


def chance(clip: Clip) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(clip.path.name.encode()))


def telephone(_: Clip, block: Floats) -> Floats:
    narrow = soxr.resample(block * 0.9 / np.abs(block).max(), SPEECH_RATE, 8000)
    codes = np.round(127 * np.log1p(255 * np.abs(narrow)) / np.log(256)) / 127
    return soxr.resample((np.sign(narrow) * (256**codes - 1) / 255).astype(np.float32), 8000, SPEECH_RATE)


def in_noise(noises: list[Floats], snr: float) -> Degrade:
    def degrade(clip: Clip, block: Floats) -> Floats:
        random = chance(clip)
        noise = noises[random.integers(len(noises))]
        noise = np.resize(np.roll(noise, random.integers(len(noise))), len(block))
        return block + (noise * block.std() / noise.std() * 10 ** (-snr / 20))[:, None]

    return degrade


def in_room(rooms: list[Floats]) -> Degrade:
    def degrade(clip: Clip, block: Floats) -> Floats:
        room = rooms[chance(clip).integers(len(rooms))]
        return fftconvolve(block, room[max(np.abs(room).argmax() - 16, 0) :, None])[: len(block)]

    return degrade


def confidence(result: Evaluation) -> float:
    return float(np.mean([row.confidence for row in result.predictions if row.confidence]))


def uar_interval(result: Evaluation) -> str:
    low, high = result.intervals["uar"]
    return f"{100 * result.uar:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def voice_gain(
    recognizer: bhava.Recognizer, clips: list[Clip], plain: Evaluation, count: int, neutral: bool
) -> str:
    """Each speaker enrols on random clips, and is tested on the rest, with and without the voice."""
    people, labels = defaultdict(list), recognizer.labels
    for clip in clips:
        people[clip.person].append(clip)
    before = {row.file: row for row in plain.predictions}
    tested, after = [], []
    for own in people.values():
        offered = [clip for clip in own if clip.label == "neutral" or not neutral]
        chosen = [offered[at] for at in chance(own[0]).permutation(len(offered))[:count]]
        voice = recognizer.enroll([clip.path for clip in chosen], neutral=neutral)
        rest = [clip for clip in own if clip not in chosen]
        tested += rest
        after += evaluate(Pipeline(recognizer.model, voice=voice), Dataset(rest)).predictions
    without, with_voice = (
        score(
            tested, labels, [[row.scores.get(label, np.nan) for label in labels] for row in rows], model=""
        ).uar
        for rows in ([before[row.file] for row in after], after)
    )
    return f"{100 * (with_voice - without):+.1f} ({100 * without:.1f} to {100 * with_voice:.1f})"


def acted(recognizer: bhava.Recognizer, name: str, dataset: Dataset, result: Evaluation) -> Iterator[Row]:
    assert "seen_in_training" not in [warning.code for warning in result.warnings]
    yield f"{name}: UAR", uar_interval(result)
    yield f"{name}: recall", ", ".join(f"{row.label} {100 * row.recall:.0f}" for row in result.per_label)
    yield f"{name}: calibration error", f"{result.calibration_error:.3f}"
    yield f"{name}: mean confidence, accuracy", f"{confidence(result):.2f}, {result.accuracy:.2f}"
    for group in result.slices.get("sex", []):
        yield f"{name}: UAR, {group.value}", f"{100 * group.uar:.1f}"
    yield f"{name}: voice from 20 unlabelled clips", voice_gain(recognizer, dataset.clips, result, 20, False)
    yield f"{name}: voice from 3 neutral clips", voice_gain(recognizer, dataset.clips, result, 3, True)


def degraded(pipeline: Pipeline, dataset: Dataset, clean: Evaluation, wild: Path) -> Iterator[Row]:
    heard = {
        Path(path).name for path in pipeline.model.spec.training.recipe.get("model", {}).get("noise", [])
    }
    noises = [read_samples(path) for path in find_recordings(wild / "noise") if Path(path).name not in heard]
    rooms = [read_samples(path) for path in find_recordings(wild / "rir")]
    conditions = {
        "8 kHz mu-law": telephone,
        f"{len(noises)} unseen noises at 10 dB": in_noise(noises, 10),
        f"{len(noises)} unseen noises at 0 dB": in_noise(noises, 0),
        f"{len(rooms)} unseen rooms": in_room(rooms),
    }
    for name, degrade in conditions.items():
        result = evaluate(pipeline, dataset, degrade=degrade)
        unheard = np.mean([not row.confidence for row in result.predictions])
        yield (
            f"RAVDESS, {name}: UAR change, confidence, clips with no speech found",
            f"{100 * (result.uar - clean.uar):+.1f}, {confidence(result):.2f}, {unheard:.1%}",
        )
    alone = [
        bhava.Recognizer(pipeline.model).predict(noise, sample_rate=SPEECH_RATE, whole=True)
        for noise in noises
    ]
    yield "Noise alone, with --whole: confidence", f"{np.mean([result.confidence for result in alone]):.2f}"


def unacted(recognizer: bhava.Recognizer, ordinary: Path, speech: Path) -> Iterator[Row]:
    learnt = {credit.name for credit in recognizer.model.spec.training.sources}
    clips = [c for c in read_dataset([ordinary], label="neutral").clips if c.columns["source"] not in learnt]
    result = evaluate(Pipeline(recognizer.model), Dataset(clips))
    yield f"{clips[0].columns['source']}: clips called neutral", f"{result.accuracy:.1%} of {result.clips}"
    results = list(recognizer.predict_many(speech))
    yield (
        "Unacted recordings called neutral",
        f"{sum(r.label == 'neutral' for r in results)} of {len(results)}",
    )
    segments = [segment for result in results for segment in result.segments]
    share = np.average([s.label == "neutral" for s in segments], weights=[s.end - s.start for s in segments])
    yield "Their speaking time called neutral", f"{share:.1%}"
    yield "Their long segments: neutral score whole, in halves, in thirds", length_drift(recognizer, results)


def length_drift(recognizer: bhava.Recognizer, results: list[bhava.Result]) -> str:
    pieces = [
        read_samples(str(result.file))[round(segment.start * SPEECH_RATE) : round(segment.end * SPEECH_RATE)]
        for result in results
        for segment in result.segments
        if segment.end - segment.start > 3
    ]

    def neutral(parts: int) -> float:
        cut = (part for piece in pieces for part in np.array_split(piece, parts))
        return float(
            np.mean(
                [recognizer.predict(p, sample_rate=SPEECH_RATE, whole=True).scores["neutral"] for p in cut]
            )
        )

    return ", ".join(f"{neutral(parts):.2f}" for parts in (1, 2, 3))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("ravdess", "hindi", "ordinary", "wild"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    recognizer = bhava.load(given.model)
    pipeline = Pipeline(recognizer.model)

    def rows() -> Iterator[Row]:
        yield recognizer.model.id, f"{len(recognizer.model.graph) / 1e6:.1f} MB"
        yield from unacted(recognizer, given.ordinary, given.wild / "speech")
        for name, folder in (("RAVDESS", given.ravdess), ("Hindi", given.hindi)):
            dataset = read_dataset([folder]).only(recognizer.labels)
            result = evaluate(pipeline, dataset)
            yield from acted(recognizer, name, dataset, result)
            if name == "RAVDESS":
                yield from degraded(pipeline, dataset, result, given.wild)

    for measure, value in rows():
        print(f"| {measure} | {value} |", flush=True)


if __name__ == "__main__":
    main()
