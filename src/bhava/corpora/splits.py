"""Protocols: which clips a model learns from, and which test it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from bhava.corpora.dataset import KNOWN_SOURCES, Clip, some, speaker_key
from bhava.corpora.groups import Fold, Groups, Indices, codes
from bhava.errors import BhavaError, Notice
from bhava.files import RESOURCES

__all__ = ["Fold", "Split", "check_protocol", "inner_folds", "make_split", "protocol_names"]

_FOLDS = 5
_MAX_CELLS = 100_000_000  # folds times clips: each fold lists its training clips
SPLIT_BY_CLIP = Notice(
    "split_by_clip",
    "Split by clip: test speakers are also heard in training, so the score will not hold for new speakers.",
)


@dataclass(frozen=True, slots=True)
class Split:
    """`protocol` is the one that was followed, which too few speakers can make another than was asked for."""

    protocol: str
    folds: list[Fold]
    unseen_speakers: bool
    warnings: list[Notice] = field(default_factory=list)


def make_split(
    clips: Sequence[Clip], fingerprints: Sequence[str], protocol: str = "speaker-folds", seed: int = 0
) -> Split:
    name, argument = _parse(protocol)
    groups = Groups(clips, fingerprints, seed)
    name, argument, warnings = _possible(name, argument, groups.speaker_count)
    if name in _published():
        folds = _published_folds(groups, name)
    else:
        folds = _PROTOCOLS[name].folds(groups, argument)
    if empty := [fold.name for fold in folds if not len(fold.train) or not len(fold.test)]:
        raise BhavaError(f"{protocol} leaves nothing to train on, or nothing to test, in: {some(empty)}.")
    by_clip = name.startswith("clip-")
    unnamed = int((groups.people < 0).sum())
    if by_clip:
        warnings.append(SPLIT_BY_CLIP)
    elif unnamed:
        message = (
            f"{unnamed:,} clip(s) have no speaker, so they cannot be kept apart from the test speakers: "
            "the score may be optimistic."
        )
        warnings.append(Notice("optimistic_score", message))
    followed = f"{name}:{argument}" if argument else name
    return Split(followed, folds, not by_clip and not unnamed, warnings + _gaps(groups, folds))


def check_protocol(name: str) -> None:
    _parse(name)


def protocol_names() -> list[str]:
    return [name + protocol.usage for name, protocol in _PROTOCOLS.items()] + list(_published())


def inner_folds(
    clips: Sequence[Clip],
    fingerprints: Sequence[str],
    indices: ArrayLike,
    count: int,
    seed: int,
    *,
    by_speaker: bool = True,
) -> list[Fold]:
    """At most `count` folds of the training clips `indices`, for choices that must not see the test clips."""
    chosen = np.asarray(indices, np.intp)
    marks = [fingerprints[index] for index in chosen]
    if len(set(marks)) < 2:
        return []
    groups = Groups([clips[index] for index in chosen], marks, seed)
    folds = _speaker_folds(groups, str(count)) if by_speaker and groups.speaker_count > 1 else []
    if not folds or not all(len(fold.train) for fold in folds):
        folds = _clip_folds(groups, str(count))
    return [Fold(fold.name, chosen[fold.train], chosen[fold.test]) for fold in folds]


def _speaker_folds(groups: Groups, count: str) -> list[Fold]:
    return _folds_of(groups, groups.deal_speakers(int(count or _FOLDS)))


def _clip_folds(groups: Groups, count: str) -> list[Fold]:
    return _folds_of(groups, groups.deal_clips(int(count or _FOLDS)))


def _clip_80_20(groups: Groups, _: str) -> list[Fold]:
    return [groups.fold("test", groups.deal_clips(5) == 0)]


def _folds_of(groups: Groups, dealt: Indices) -> list[Fold]:
    _check_size(int(dealt.max()) + 1, groups)
    return [groups.fold(f"fold {at + 1}", dealt == at) for at in range(dealt.max() + 1)]


def _one_speaker_out(groups: Groups, _: str) -> list[Fold]:
    _check_size(groups.speaker_count, groups)
    return [groups.fold(name, groups.people == at) for at, name in enumerate(groups.speakers)]


def _rotations(groups: Groups, _: str) -> list[Fold]:
    _check_size(groups.speaker_count, groups)
    return [
        groups.fold(name, groups.people == at, groups.people == (at + 1) % groups.speaker_count)
        for at, name in enumerate(groups.speakers)
    ]


def _speakers_70_15_15(groups: Groups, _: str) -> list[Fold]:
    held = max(round(0.15 * groups.speaker_count), 1)
    # Evenly spaced in an order sorted by corpus and sex, so that each part has its share of both.
    spaced = (np.arange(2 * held) + 0.5) * groups.speaker_count / (2 * held)
    picked = groups.speaker_order()[spaced.astype(np.intp)]
    return [groups.fold("test", np.isin(groups.people, picked[::2]), np.isin(groups.people, picked[1::2]))]


def _named_speakers(groups: Groups, names: str) -> list[Fold]:
    tested = [_find_speaker(groups, name) for name in names.split(",") if name.strip()]
    return [groups.fold("test", np.isin(groups.people, tested))]


def _find_speaker(groups: Groups, name: str) -> int:
    """By `03`, or by `emodb/03` where several corpora have a speaker 03."""
    source, _, speaker = name.strip().rpartition("/")
    wanted = {speaker_key(name), f"{source.lower()}/{speaker_key(speaker)}"}
    found = [at for at, person in enumerate(groups.speakers) if person in wanted] or [
        at
        for at, person in enumerate(groups.speakers)
        if person in {f"{known}/{speaker_key(name)}" for known in KNOWN_SOURCES}
    ]
    if len(found) > 1:
        raise BhavaError(
            f"The speaker {name!r} could be {some(groups.speakers[at] for at in found)}. Say which."
        )
    if not found:
        raise BhavaError(
            f"There is no speaker {name!r}. The speakers are: {some(groups.speakers, 30) or 'none'}."
        )
    return found[0]


def _published_folds(groups: Groups, name: str) -> list[Fold]:
    """A manifest that numbers the corpus's speakers as the corpus does serves as well as its folder."""
    source, tested = name.partition("-")[0], _published()[name]
    prefix = f"{source}/" if any(clip.source == source for clip in groups.clips) else ""
    known = {person: at for at, person in enumerate(groups.speakers)}
    if absent := [speaker for fold in tested for speaker in fold if f"{prefix}{speaker}" not in known]:
        raise BhavaError(f"{name} needs every speaker of {source}. The data lacks: {some(sorted(absent))}.")
    return [
        groups.fold(f"fold {at}", np.isin(groups.people, [known[f"{prefix}{speaker}"] for speaker in fold]))
        for at, fold in enumerate(tested, 1)
    ]


def _one_corpus_out(groups: Groups, _: str) -> list[Fold]:
    names, corpora = codes([clip.columns.get("corpus") or clip.source for clip in groups.clips])
    if len(names) < 2:
        raise BhavaError(
            "leave-one-corpus-out needs two or more sources, or a manifest with a `corpus` column."
        )
    _check_size(len(names), groups)
    return [groups.fold(name, corpora == at, whole_speakers=True) for at, name in enumerate(names)]


@dataclass(frozen=True, slots=True)
class _Protocol:
    folds: Callable[[Groups, str], list[Fold]]
    usage: str = ""  # what may follow the name
    speakers: int = 0  # with fewer, a simpler protocol is followed


_PROTOCOLS = {
    "speaker-folds": _Protocol(_speaker_folds, "[:K]", 2),
    "leave-one-speaker-out": _Protocol(_one_speaker_out, speakers=2),
    "speaker-70-15-15": _Protocol(_speakers_70_15_15, speakers=3),
    "speaker-rotations": _Protocol(_rotations, speakers=3),
    "speakers": _Protocol(_named_speakers, ":A,B"),
    "leave-one-corpus-out": _Protocol(_one_corpus_out),
    "clip-folds": _Protocol(_clip_folds, "[:K]"),
    "clip-80-20": _Protocol(_clip_80_20),
}


@cache
def _published() -> dict[str, list[list[int]]]:
    """The test speakers of each fold."""
    folds: dict[str, list[list[int]]] = json.loads((RESOURCES / "folds.json").read_bytes())
    return folds


def _parse(protocol: str) -> tuple[str, str]:
    name, _, argument = (part.strip() for part in protocol.partition(":"))
    name = "leave-one-speaker-out" if name.lower() == "loso" else name.lower()
    if name not in _PROTOCOLS and name not in _published():
        raise BhavaError(f"There is no protocol {protocol!r}. Choose from: {', '.join(protocol_names())}.")
    usage = _PROTOCOLS[name].usage if name in _PROTOCOLS else ""
    is_count = argument.isdecimal() and len(argument) < 7 and int(argument) > 1
    valid = {"": not argument, "[:K]": not argument or is_count, ":A,B": bool(argument.strip(", "))}[usage]
    if not valid:
        raise BhavaError(f"Write {protocol!r} as {name}{usage}{', with K from 2' * (usage == '[:K]')}.")
    return name, argument


def _possible(name: str, argument: str, speakers: int) -> tuple[str, str, list[Notice]]:
    """The protocol that this many speakers allow."""
    if name == "speaker-folds" and 2 <= speakers < int(argument or _FOLDS):
        return name, str(speakers), []
    if name not in _PROTOCOLS or speakers >= _PROTOCOLS[name].speakers:
        return name, argument, []
    if speakers == 2:
        message = f"{name} needs three speakers and there are two, so each was left out in turn."
        return "leave-one-speaker-out", "", [Notice("protocol_changed", message)]
    cause = "There is only one speaker" if speakers else "The data does not say who speaks"
    message = (
        f"{cause}, so no speaker could be held out and the score may be optimistic. "
        "Give a manifest with a `speaker` column and several speakers."
    )
    return "clip-folds", argument, [Notice("optimistic_score", message)]


def _check_size(folds: int, groups: Groups) -> None:
    if folds * len(groups.clips) > _MAX_CELLS:
        raise BhavaError(
            f"{folds:,} folds of {len(groups.clips):,} clips pass the limit of {_MAX_CELLS:,} for their "
            "product. Use speaker-folds:K with a smaller K."
        )


def _gaps(groups: Groups, folds: Sequence[Fold]) -> list[Notice]:
    """What a reader of the score should know about clips and labels that training went without."""
    warnings = []
    unlearnt: set[str] = set()
    for fold in folds:
        learnt = np.bincount(groups.labels[fold.train], minlength=len(groups.label_names)) > 0
        unlearnt.update(
            groups.label_names[at] for at in np.unique(groups.labels[fold.test]) if not learnt[at]
        )
    if unlearnt:
        message = f"Some folds test a label that their training clips lack: {some(sorted(unlearnt))}."
        warnings.append(Notice("label_not_in_training", message))
    if groups.withheld.any():
        message = (
            f"{groups.withheld.sum():,} clip(s) share their audio or speaker with a fold's held-out clips, "
            "and were kept out of that fold's training."
        )
        warnings.append(Notice("kept_out_of_training", message))
    return warnings
