"""The Hindi corpus: `SPEAKER/sessionN/EMOTION/*.wav`. File names have typos, so the folders decide."""

import re
from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.corpora.known.corpus import Corpus
from bhava.inference.folder import Credit
from bhava.labels import canonical

_FOLDERS = re.compile(
    r".*/([1-8])/session([1-5])/(anger|disgust|fear|happy|neutral|sad|sarcastic|surprise)", re.IGNORECASE
)


def read(files: Sequence[Path]) -> list[Clip]:
    layouts = {
        folder: _FOLDERS.fullmatch(folder.absolute().as_posix()) for folder in {p.parent for p in files}
    }
    placed = [(path, layout) for path in files if (layout := layouts[path.parent])]
    # Anyone may keep sessions this way; only this corpus also names its files `SPEAKER.SESSION.`.
    if 2 * sum(path.name.startswith(f"{layout[1]}.{layout[2]}.") for path, layout in placed) <= len(placed):
        return []
    return [
        Clip(path, canonical(layout[3]), layout[1], "hindi", columns={"language": "hi", "session": layout[2]})
        for path, layout in placed
    ]


def _take(clip: Clip) -> str:
    return f"{clip.speaker}/{clip.columns['session']}/{clip.label}/{clip.path.stem}"


_CREDIT = "Bhardwaj, Kaggle vishlb/speech-emotion-recognition-hindi"
CORPUS = Corpus(
    "hindi", Credit(name="Hindi SER corpus", licence="not confirmed", credit=_CREDIT), read, _take
)
