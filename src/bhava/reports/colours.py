"""One colour for each emotion, the same in the terminal, the reports and the page."""

from collections.abc import Iterable
from itertools import cycle

from bhava.labels import UNCERTAIN, canonical

# Okabe and Ito's palette, with some of Paul Tol's for further labels: both suit colour-blind readers.
_EMOTIONS = {
    "angry": "#D55E00",
    "disgusted": "#009E73",
    "fearful": "#CC79A7",
    "happy": "#E69F00",
    "neutral": "#8A8F98",
    "sad": "#0072B2",
    "surprised": "#56B4E9",
    "calm": "#44AA99",
    "bored": "#999933",
    "sarcastic": "#AA4499",
    UNCERTAIN: "#B8BCC4",
}
_OTHERS = ("#6F63C6", "#117733", "#CC6677", "#B8A038", "#882255", "#6699CC", "#997700", "#EE8866")


def palette(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label, and for "uncertain". Labels of the user's own take the spare ones in turn."""
    spare = cycle(_OTHERS)
    return {label: _EMOTIONS.get(canonical(label)) or next(spare) for label in [*labels, UNCERTAIN]}
