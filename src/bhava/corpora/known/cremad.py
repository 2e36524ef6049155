"""CREMA-D: `1001_DFA_ANG_XX` is speaker, sentence, emotion and level."""

import re
from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.corpora.known.corpus import Corpus
from bhava.corpora.tables import read_table
from bhava.inference.folder import Credit

_LABELS = {
    "ANG": "angry", "DIS": "disgusted", "FEA": "fearful", "HAP": "happy", "NEU": "neutral", "SAD": "sad",
}  # fmt: skip
_SENTENCES = "IEO|TIE|IOM|IWW|TAI|MTI|IWL|ITH|DFA|ITS|TSI|WSI"
_NAME = re.compile(rf"(10\d\d)_(?:{_SENTENCES})_({'|'.join(_LABELS)})_(?:LO|MD|HI|XX?)", re.IGNORECASE)


def read(files: Sequence[Path]) -> list[Clip]:
    named = [(path, name) for path in files if (name := _NAME.fullmatch(path.stem))]
    people = _demographics(named[0][0]) if named else {}
    return [
        Clip(
            path, _LABELS[name[2].upper()], name[1], "cremad", columns=people.get(name[1], {"language": "en"})
        )
        for path, name in named
    ]


def _demographics(file: Path) -> dict[str, dict[str, str]]:
    """Each actor's columns, from the corpus's own table where it lies beside the audio or a little above."""
    for folder in file.absolute().parents[:3]:
        if (table := folder / "VideoDemographics.csv").is_file():
            rows = read_table(table, {"actorid"}).rows
            return {
                row.get("actorid", ""): {"sex": row.get("sex", "").lower(), "language": "en"}
                for _, row in rows
            }
    return {}


CORPUS = Corpus("cremad", Credit(name="CREMA-D", licence="ODbL 1.0", credit="Cao et al. 2014"), read)
