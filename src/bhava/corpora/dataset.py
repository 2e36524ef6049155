"""Labelled clips, whatever they were read from."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from bhava.errors import Notice
from bhava.inference.folder import Credit
from bhava.labels import canonical

KNOWN_SOURCES = frozenset({"ravdess", "emodb", "cremad", "banglaser", "hindi"})


@dataclass(frozen=True, slots=True)
class Clip:
    """A file, or its part from `start` to `end` seconds. `origin` names the manifest row, for messages."""

    path: Path
    label: str
    speaker: str | None = None
    source: str = ""
    start: float | None = None
    end: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    origin: str = ""

    @property
    def person(self) -> str | None:
        """Who speaks, told apart across sources.

        Each known corpus numbers its own people. All other sources share one set of ids: their names
        change when a file is renamed, and taking one person for two would leak them into a test set.
        """
        if self.speaker is None:
            return None
        key = speaker_key(self.speaker)
        return f"{self.source}/{key}" if self.source in KNOWN_SOURCES else key

    @property
    def place(self) -> str:
        """Where to find the clip, for messages."""
        return f"{self.path} ({self.origin})" if self.origin else str(self.path)


@dataclass(slots=True)
class Dataset:
    clips: list[Clip]
    credits: list[Credit] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return sorted({clip.label for clip in self.clips})

    def only(self, labels: Iterable[str]) -> "Dataset":
        """The clips that have one of these labels, however it is spelled."""
        wanted = set(map(canonical, labels))
        kept = {label for label in self.labels if canonical(label) in wanted}
        return Dataset([clip for clip in self.clips if clip.label in kept], self.credits, list(self.warnings))


@lru_cache(maxsize=1 << 16)
def speaker_key(speaker: str) -> str:
    """An id without its case or its leading zeros, which spreadsheets drop. Stored hashes depend on it."""
    plain = " ".join(unicodedata.normalize("NFC", speaker).casefold().split())
    number = re.fullmatch(r"0*([0-9]+)(?:\.0)?", plain)
    return number[1] if number else plain


def speaker_hash(clip: Clip) -> str | None:
    """What a model folder records of a speaker."""
    person = clip.person
    return person and hashlib.sha256(person.encode("utf-8", "backslashreplace")).hexdigest()[:16]


def speaker_names(clips: Sequence[Clip]) -> list[str | None]:
    """Each clip's speaker for tables: one name a person, with the corpus where there are several."""
    several = len({clip.source for clip in clips}) > 1
    names: dict[str | None, str | None] = {None: None}
    for clip in clips:
        prefixed = several and clip.source in KNOWN_SOURCES
        names.setdefault(clip.person, f"{clip.source}/{clip.speaker}" if prefixed else clip.speaker)
    return [names[clip.person] for clip in clips]


def some(names: Iterable[object], shown: int = 5) -> str:
    """The first few of a list, for messages."""
    every = list(map(str, names))
    return ", ".join(every[:shown]) + (f" and {len(every) - shown:,} more" if len(every) > shown else "")
