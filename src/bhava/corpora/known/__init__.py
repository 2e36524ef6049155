"""The public corpora that are recognised from their file names."""

from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.corpora.known import cremad, emodb, hindi, numbered

CORPORA = {
    corpus.source: corpus
    for corpus in (numbered.RAVDESS, emodb.CORPUS, cremad.CORPUS, numbered.BANGLASER, hindi.CORPUS)
}


def recognise(files: Sequence[Path]) -> dict[Path, Clip]:
    """Those of the files that are speech clips of a known corpus."""
    return {clip.path: clip for corpus in CORPORA.values() for clip in corpus.read(files)}
