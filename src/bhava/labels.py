"""One spelling for each label."""

import unicodedata
from collections.abc import Sequence

from bhava.files import storable

UNCERTAIN = "uncertain"

_SPELLINGS = {
    "angry": ("anger", "ang"),
    "bored": ("boredom",),
    "disgusted": ("disgust", "dis"),
    "fearful": ("fear", "fea", "afraid"),
    "happy": ("happiness", "hap"),
    "neutral": ("neu", "neutrality"),
    "sad": ("sadness",),
    "sarcastic": ("sarcasm",),
    "surprised": ("surprise",),
}
_USUAL = {other: label for label, others in _SPELLINGS.items() for other in others}


def canonical(label: str) -> str:
    """Fold case, spacing and the forms of one English word, so that "Anger" and "angry " are one label."""
    plain = " ".join(unicodedata.normalize("NFC", storable(label)).lower().split())
    return _USUAL.get(plain, plain)


def position(label: str, labels: Sequence[str]) -> int | None:
    """Where `label`, however it is spelled, stands among `labels`."""
    return {canonical(known): index for index, known in enumerate(labels)}.get(canonical(label))
