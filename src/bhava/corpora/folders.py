"""A folder of recordings: a known corpus, or folders named after labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bhava.corpora.dataset import Clip, Dataset, some
from bhava.corpora.known import recognise
from bhava.corpora.manifest import assumption
from bhava.errors import BhavaError, Notice
from bhava.labels import canonical

_EMOTIONS = frozenset({
    "angry", "bored", "calm", "disgusted", "fearful", "happy", "neutral", "sad", "sarcastic", "surprised",
    "positive", "negative",
})  # fmt: skip
_PARTS = frozenset({"train", "training", "dev", "val", "valid", "validation", "test", "testing"})


def read_folder(folder: Path, files: Sequence[Path], source: str, assumed: str | None = None) -> Dataset:
    known = recognise(files)
    if _is_corpus(known, files):
        stray = [path for path in files if path not in known]
        why = "are not speech clips of the corpus found there (song, silent video or other names)"
        return Dataset(list(known.values()), warnings=_left_out(stray, folder, why))
    labels = _labels(folder, files, assumed=assumed is not None)
    if not labels and assumed:
        clips = [Clip(path, assumed, source=source) for path in files]
        return Dataset(clips, warnings=[assumption(len(clips), folder, assumed)])
    if not labels:
        raise BhavaError(
            f"{folder} is neither the speech of a known corpus nor a folder of label-named folders. Sort the "
            "clips into such folders, list them in a manifest, or use `bhava evaluate --assume LABEL`."
        )
    # A corpus sorted into folders of the user's own keeps its speakers and takes the folders' labels.
    clips = [
        replace(known[path], label=label) if path in known else Clip(path, label, source=source)
        for path, label in labels.items()
    ]
    stray = [path for path in files if path not in labels]
    return Dataset(clips, warnings=_left_out(stray, folder, "are in no label's folder"))


def _is_corpus(known: dict[Path, Clip], files: Sequence[Path]) -> bool:
    """Whether the labels are the corpus's own, and not those of folders that its files were sorted into."""
    homes = Counter(path.parent for path in known)
    if 2 * len(known) <= sum(path.parent in homes for path in files):
        return False
    named = [clip for clip in known.values() if clip.source != "hindi"]  # its labels are folders already
    by_label, by_speaker, sources = defaultdict(set), defaultdict(set), defaultdict(set)
    for clip in named:
        name = canonical(clip.path.parent.name)
        by_label[clip.label].add(name)
        by_speaker[clip.person].add(name)
        sources[clip.source].add(name)
    names = set().union(*sources.values())
    follows_labels = all(len(found) == 1 for found in by_label.values()) and names.isdisjoint(_PARTS)
    follows_speakers = all(len(found) == 1 for found in by_speaker.values())
    return len(names) < 2 or not (names & _EMOTIONS or (follows_labels and not follows_speakers))


def _labels(folder: Path, files: Sequence[Path], *, assumed: bool) -> dict[Path, str]:
    """Each file's label. With a label to assume, only folders named after emotions count as labels."""
    places = {parent: _names(parent.relative_to(folder)) for parent in {path.parent for path in files}}
    level = _emotion_level(list(places.values()))
    if level is None and (own := canonical(folder.resolve().name)) in _EMOTIONS:
        return dict.fromkeys(files, own)
    if level is None and not assumed:
        level = _top_level(folder, [names for names in places.values() if names])
    if level is None:
        return {}
    return {path: places[path.parent][level] for path in files if len(places[path.parent]) > level}


def _names(relative: Path) -> list[str]:
    return [name for name in map(canonical, relative.parts) if name not in _PARTS]


def _emotion_level(places: Sequence[list[str]]) -> int | None:
    """The depth at which folders are named after emotions, as in `anna/angry` or `angry/anna`."""
    found = {(level, name) for names in places for level, name in enumerate(names) if name in _EMOTIONS}
    return Counter(level for level, _ in sorted(found)).most_common(1)[0][0] if found else None


def _top_level(folder: Path, places: Sequence[list[str]]) -> int | None:
    """The first depth at which the folders differ, unless the next could as well hold the labels."""
    for level in range(min(map(len, places), default=0)):
        if len({names[level] for names in places}) > 1:
            pairs = {(names[level], names[level + 1]) for names in places if len(names) > level + 1}
            below = Counter(inner for _, inner in pairs)
            if len(below) > 1 and max(below.values()) > 1:
                raise BhavaError(
                    f"In {folder}, the labels could be {some(sorted({outer for outer, _ in pairs}), 3)} or "
                    f"the folders inside them, {some(sorted(below), 3)}. List the clips in a manifest."
                )
            return level
    return None


def _left_out(files: Sequence[Path], folder: Path, why: str) -> list[Notice]:
    message = f"{len(files):,} file(s) in {folder} {why} and are left out: {some(files, 3)}."
    return [Notice("files_left_out", message)] if files else []
