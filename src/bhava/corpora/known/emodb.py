"""EMO-DB: `03a01Fa` is speaker, sentence, the German initial of the emotion, and take."""

import re
from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.corpora.known.corpus import Corpus
from bhava.inference.folder import Credit

_LABELS = {
    "W": "angry", "L": "bored", "E": "disgusted", "A": "fearful", "F": "happy", "T": "sad", "N": "neutral",
}  # fmt: skip
_MEN = {"03", "10", "11", "12", "15"}
_NAME = re.compile(r"(03|08|09|1[0-6])[ab][01]\d([WLEAFTN])[a-z]", re.IGNORECASE)


def read(files: Sequence[Path]) -> list[Clip]:
    clips = []
    for path in files:
        if name := _NAME.fullmatch(path.stem):
            columns = {"sex": "male" if name[1] in _MEN else "female", "language": "de"}
            clips.append(Clip(path, _LABELS[name[2].upper()], name[1], "emodb", columns=columns))
    return clips


CORPUS = Corpus("emodb", Credit(name="EMO-DB", licence="CC0 1.0", credit="Burkhardt et al. 2005"), read)
