"""A folder of recordings: a known corpus, or folders named after labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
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
    intact = _intact(known.values(), Counter(path.parent for path in files))
    rest = [path for path in files if path not in intact]
    if intact and len(intact) == len(known):
        why = "are not speech clips of the corpus found there (song, silent video or other names)"
        return Dataset(list(intact.values()), warnings=_left_out(rest, folder, why))
    labels = _labels(folder, rest, assumed=assumed is not None)
    if not labels and not intact:
        return _unlabelled(folder, files, source, assumed)
    # A corpus sorted into folders of the user's own keeps its speakers and takes the folders' labels.
    clips = [
        replace(known[path], label=label) if path in known else Clip(path, label, source=source)
        for path, label in labels.items()
    ]
    stray = [path for path in rest if path not in labels]
    return Dataset([*intact.values(), *clips], warnings=_left_out(stray, folder, "are in no label's folder"))


def _unlabelled(folder: Path, files: Sequence[Path], source: str, assumed: str | None) -> Dataset:
    if assumed is None:
        raise BhavaError(
            f"{folder} is neither the speech of a known corpus nor a folder of label-named folders. Sort the "
            "clips into such folders, list them in a manifest, or use `bhava evaluate --assume LABEL`."
        )
    clips = [Clip(path, assumed, source=source) for path in files]
    return Dataset(clips, warnings=[assumption(len(clips), folder, assumed)])


def _intact(known: Iterable[Clip], files_in: Counter[Path]) -> dict[Path, Clip]:
    """The clips of the corpora that lie as they were downloaded, and so keep their own labels."""
    corpora = defaultdict(list)
    for clip in known:
        corpora[clip.source].append(clip)
    return {
        clip.path: clip
        for source, clips in corpora.items()
        if 2 * len(clips) > sum(files_in[home] for home in {clip.path.parent for clip in clips})
        if source == "hindi" or not _sorted_by_label(clips)  # its folders are its labels already
        for clip in clips
    }


def _sorted_by_label(clips: Sequence[Clip]) -> bool:
    """Whether the folders are named after emotions, or group the labels and not the speakers."""
    homes = [canonical(clip.path.parent.name) for clip in clips]

    def follows(keys: Sequence[object]) -> bool:
        return len(set(zip(keys, homes, strict=True))) == len(set(keys))

    by_label = follows([clip.label for clip in clips]) and not follows([clip.speaker for clip in clips])
    return len(set(homes)) > 1 and (
        not _EMOTIONS.isdisjoint(homes) or (by_label and _PARTS.isdisjoint(homes))
    )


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
    labels = {parent: _label(names, level) for parent, names in places.items()}
    return {path: label for path in files if (label := labels[path.parent])}


def _label(names: list[str], level: int) -> str | None:
    """The folder at the labels' depth, unless another on the way is named after an emotion and it is not."""
    usual = names[level : level + 1]
    return next(iter([name for name in usual + names if name in _EMOTIONS] or usual), None)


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
