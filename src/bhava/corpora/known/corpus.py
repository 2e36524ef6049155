"""What each known corpus's reader provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bhava.corpora.dataset import Clip
from bhava.inference.folder import Credit


@dataclass(frozen=True, slots=True)
class Corpus:
    source: str
    credit: Credit
    read: Callable[[Sequence[Path]], list[Clip]]  # the clips among these files that are this corpus's
    take: Callable[[Clip], str] = lambda clip: clip.path.stem.lower()  # the same for each copy of a take
