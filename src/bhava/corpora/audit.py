"""What a dataset holds, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.corpora.audio import Unreadable, fingerprint, try_clips
from bhava.corpora.dataset import Clip, Dataset, speaker_names
from bhava.corpora.groups import codes
from bhava.errors import Notice
from bhava.files import storable
from bhava.inference.folder import Credit

FORMAT = 1
SILENT_PEAK = 0.001  # -60 dB of full scale
FULL_SCALE = 0.99
CLIPPED_SHARE = 0.001  # of the samples; a file that was only normalised touches full scale once or twice


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A clip that a finding is about."""

    file: str
    row: str | None
    label: str
    speaker: str | None
    detail: str | None = None


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    sources: list[Credit]
    clips: int
    hours: float
    seconds: dict[str, float]  # of the shortest, the median and the longest clip
    speakers: int
    clips_without_speaker: int
    labels: dict[str, int]
    by_speaker: dict[str, dict[str, int]]
    unreadable: list[Entry]
    duplicates: list[list[Entry]]  # each list is one recording
    conflicting_labels: list[list[Entry]]  # the duplicates whose labels differ
    silent: list[Entry]
    clipped: list[Entry]
    single_label_speakers: dict[str, str]
    missing_labels: dict[str, list[str]]  # for each other speaker, the labels of their source that they lack
    warnings: list[Notice]


@dataclass(frozen=True, slots=True)
class _Sound:
    fingerprint: str
    seconds: float
    peak: float
    clipped: float


def audit(dataset: Dataset, *, jobs: int | None = None) -> Audit:
    clips, speakers = dataset.clips, speaker_names(dataset.clips)
    warnings = list(dataset.warnings)
    results = try_clips(_measure, clips, description="Reading audio", jobs=jobs, warnings=warnings)
    sounds = {index: result for index, result in enumerate(results) if isinstance(result, _Sound)}

    def entry(index: int, detail: str | None = None) -> Entry:
        clip = clips[index]
        file, row = storable(str(clip.path)), storable(clip.origin)
        return Entry(file=file, row=row or None, label=clip.label, speaker=speakers[index], detail=detail)

    duplicates = [list(map(entry, copies)) for copies in _copies(sounds)]
    lengths = [sound.seconds for sound in sounds.values()] or [0.0]
    by_speaker = _by_speaker(clips, speakers)
    single = {name: next(iter(counts)) for name, counts in by_speaker.items() if len(counts) == 1}
    return Audit(
        sources=dataset.credits,
        clips=len(clips),
        hours=sum(lengths) / 3600,
        seconds={"shortest": min(lengths), "median": float(np.median(lengths)), "longest": max(lengths)},
        speakers=len(by_speaker),
        clips_without_speaker=speakers.count(None),
        labels=dict(sorted(Counter(clip.label for clip in clips).items())),
        by_speaker=by_speaker,
        unreadable=[
            entry(at, result.cause) for at, result in enumerate(results) if isinstance(result, Unreadable)
        ],
        duplicates=duplicates,
        conflicting_labels=[copies for copies in duplicates if len({copy.label for copy in copies}) > 1],
        silent=[entry(at) for at, sound in sounds.items() if sound.peak < SILENT_PEAK],
        clipped=[
            entry(at, f"{sound.clipped:.1%} of the samples")
            for at, sound in sorted(sounds.items(), key=lambda pair: -pair[1].clipped)
            if sound.clipped >= CLIPPED_SHARE
        ],
        single_label_speakers=single if len(dataset.labels) > 1 else {},
        missing_labels=_missing_labels(clips, speakers, by_speaker),
        warnings=warnings,
    )


def _measure(_: Clip, block: Floats) -> _Sound:
    if not block.size:
        return _Sound(fingerprint(block), 0.0, 0.0, 0.0)
    peak = np.ptp(block, axis=0).max() / 2  # a constant offset is silence too
    at_limit = (np.abs(block) >= FULL_SCALE).mean(axis=0).max()
    return _Sound(fingerprint(block), len(block) / SPEECH_RATE, float(peak), float(at_limit))


def _copies(sounds: dict[int, _Sound]) -> list[list[int]]:
    same = defaultdict(list)
    for index, sound in sounds.items():
        same[sound.fingerprint].append(index)
    return [indices for indices in same.values() if len(indices) > 1]


def _by_speaker(clips: Sequence[Clip], speakers: Sequence[str | None]) -> dict[str, dict[str, int]]:
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    for clip, speaker in zip(clips, speakers, strict=True):
        counts[speaker][clip.label] += 1
    return {name: dict(sorted(counts[name].items())) for name in codes(speakers)[0]}


def _missing_labels(
    clips: Sequence[Clip], speakers: Sequence[str | None], by_speaker: dict[str, dict[str, int]]
) -> dict[str, list[str]]:
    offered, source = defaultdict(set), {}
    for clip, speaker in zip(clips, speakers, strict=True):
        offered[clip.source].add(clip.label)
        source[speaker] = clip.source
    lacking = {name: offered[source[name]] - set(has) for name, has in by_speaker.items() if len(has) > 1}
    return {name: sorted(labels) for name, labels in lacking.items() if labels}
