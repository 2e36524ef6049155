"""RAVDESS and BanglaSER, whose file names have one shape and different meanings.

`03-01-05-02-01-02-12` is modality, channel, emotion, intensity, sentence, repetition and actor.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.corpora.known.corpus import Corpus
from bhava.errors import BhavaError
from bhava.inference.folder import Credit

_NAME = re.compile(r"0[1-3]-0[12]-0[1-8]-0[12]-0[1-3]-0[1-3]-(?:0[1-9]|[12]\d|3[0-4])")
_LABELS = {
    "ravdess": ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised"),
    "banglaser": ("happy", "sad", "angry", "surprised", "neutral"),
}


def _read_ravdess(files: Sequence[Path]) -> list[Clip]:
    clips = []
    for path in _files_of("ravdess", files):
        modality, channel, emotion, intensity, _, _, actor = _fields(path)
        if channel == 1 and modality != 2:  # neither song nor silent video
            columns = {
                "sex": "male" if actor % 2 else "female",
                "language": "en",
                "intensity": "normal" if intensity == 1 else "strong",
            }
            clips.append(
                Clip(path, _LABELS["ravdess"][emotion - 1], f"{actor:02}", "ravdess", columns=columns)
            )
    return clips


def _read_banglaser(files: Sequence[Path]) -> list[Clip]:
    clips = []
    for path in _files_of("banglaser", files):
        _, _, emotion, _, _, _, actor = _fields(path)
        label = _LABELS["banglaser"][emotion - 1]
        clips.append(Clip(path, label, f"{actor:02}", "banglaser", columns={"language": "bn"}))
    return clips


def _fields(path: Path) -> list[int]:
    return [int(field) for field in path.stem.split("-")]


def _files_of(source: str, files: Sequence[Path]) -> list[Path]:
    """Decide folder by folder, since one parent may hold both corpora."""
    named = [path for path in files if _NAME.fullmatch(path.stem)]
    signs: dict[Path, set[str]] = defaultdict(set)
    for path in named:
        signs[path.parent] |= _signs(path)
    owners = {folder: _owner(folder, signs) for folder in signs}
    return [path for path in named if owners[path.parent] == source]


def _signs(path: Path) -> set[str]:
    """The corpus that alone can have this name, if there is one."""
    _, channel, emotion, intensity, sentence, repetition, actor = _fields(path)
    strong = emotion if intensity == 2 else None  # neither corpus has a strong neutral
    ravdess = channel == 2 or emotion > 5 or strong == 5
    banglaser = 3 in (sentence, repetition) or actor > 24 or strong == 1
    return {source for source, sure in (("ravdess", ravdess), ("banglaser", banglaser)) if sure}


def _owner(folder: Path, signs: dict[Path, set[str]]) -> str:
    found = (
        signs[folder]
        or _named_by([folder.absolute().name])
        or {sign for other in signs if other.parent == folder.parent for sign in signs[other]}
        or _named_by(folder.absolute().parts)
        or ({"ravdess"} if re.fullmatch(r"Actor_\d\d", folder.absolute().name) else set())
    )
    if len(found) != 1:
        raise BhavaError(
            f"The file names in {folder} could be those of RAVDESS or of BanglaSER, whose emotion codes "
            "differ. Keep each corpus in a folder of its own, called ravdess or banglaser, or list the clips "
            "in a manifest."
        )
    return next(iter(found))


def _named_by(folders: Sequence[str]) -> set[str]:
    for part in reversed(folders):
        if found := {source for source in _LABELS if source.removesuffix("ser") in part.lower()}:
            return found
    return set()


def _take(clip: Clip) -> str:
    return clip.path.stem[3:]  # a video and its sound track differ only in the modality


RAVDESS = Corpus(
    "ravdess",
    Credit(name="RAVDESS", licence="CC BY-NC-SA 4.0", credit="Livingstone and Russo 2018"),
    _read_ravdess,
    _take,
)
BANGLASER = Corpus(
    "banglaser",
    Credit(name="BanglaSER", licence="CC BY 4.0", credit="Das et al. 2022"),
    _read_banglaser,
    _take,
)
