"""Speaker turns from a diariser, in RTTM."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

from bhava.audio.find import has_audio_suffix
from bhava.audio.tracks import Turn
from bhava.errors import BhavaError
from bhava.files import read_text

__all__ = ["Turn", "TurnTable", "Turns"]

Turns = str | os.PathLike[str] | Iterable[Turn]

# The file's and the speaker's names may hold spaces, so the fields are told by their form, not their place.
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_LINE = re.compile(
    rf"SPEAKER (?P<file>.+?) \S+ (?P<start>{_NUMBER}) (?P<length>{_NUMBER}) (?!{_NUMBER} )\S+ \S+ "
    rf"(?P<speaker>.+?)(?: (?:<?NA>?|\d?\.\d+))?(?: <?NA>?)?",
    re.IGNORECASE,
)
_LONGEST_LINE = 2000
_MAX_AT_ONCE = 64  # each open turn has a detector of its own


class TurnTable:
    """The turns of each recording that an RTTM file names."""

    def __init__(self, recordings: dict[str, list[Turn]]) -> None:
        self._recordings = {name: _joined(turns) for name, turns in recordings.items()}

    @classmethod
    def of(cls, turns: "Turns | TurnTable") -> "TurnTable":
        if isinstance(turns, TurnTable):
            return turns
        if not isinstance(turns, str | os.PathLike):
            return cls({"": list(turns)})
        try:
            return cls.parse(read_text(Path(turns)), str(turns))
        except OSError as error:
            raise BhavaError(f"The turns in {turns} cannot be read: {error.strerror}.") from error

    @classmethod
    def parse(cls, text: str, origin: str = "the RTTM") -> "TurnTable":
        recordings = defaultdict(list)
        for number, line in enumerate(text.splitlines(), 1):
            line = line.strip("\ufeff \t")  # joined files keep a byte order mark each
            if line[:7].upper() != "SPEAKER":
                continue
            try:
                name, turn = _parse_line(line)
            except ValueError:
                raise BhavaError(
                    f"Line {number} of {origin} is not a turn: expected "
                    "`SPEAKER file 1 start duration <NA> <NA> name <NA> <NA>`, with times from 0 in seconds."
                ) from None
            recordings[name].append(turn)
        if not recordings:
            raise BhavaError(f"There is no SPEAKER line in {origin}: turns must be in RTTM format.")
        return cls(recordings)

    def find(self, file: str | None, *, alone: bool) -> list[Turn]:
        """The turns of one file. Given `alone`, a table of one recording fits whatever the file is called."""
        name = _key(PurePath(file or "").stem)
        if name in self._recordings:
            return self._recordings[name]
        if len(self._recordings) == 1 and (alone or "" in self._recordings):
            return next(iter(self._recordings.values()))
        known = ", ".join(list(self._recordings)[:5])
        raise BhavaError(
            f"The turns name no recording {name!r}, only: {known}. The RTTM's second field must match."
        )


def _parse_line(line: str) -> tuple[str, Turn]:
    fields = _LINE.fullmatch(" ".join(line.split())) if len(line) <= _LONGEST_LINE else None
    if not fields:
        raise ValueError(line)
    start, length = (float(fields[name].replace(",", ".")) for name in ("start", "length"))
    turn = Turn(start, start + length, fields["speaker"])
    _check(turn)
    file = PureWindowsPath(fields["file"])
    return _key(file.stem if has_audio_suffix(file) else file.name), turn


def _key(name: str) -> str:
    """Diarisers write a file's spaces as underscores, and macOS decomposes its accents."""
    return unicodedata.normalize("NFC", name).replace(" ", "_")


def _check(turn: Turn) -> None:
    if not 0 <= turn.start <= turn.end < math.inf:
        raise BhavaError(f"A turn must start at 0 s or later and end after it starts: {turn}.")


def _joined(turns: list[Turn]) -> list[Turn]:
    """Join each speaker's touching turns, so that no speech is counted twice or cut needlessly short."""
    joined: list[Turn] = []
    latest: dict[str | None, Turn] = {}
    for turn in sorted(turns, key=lambda turn: turn.start):
        _check(turn)
        joined += [latest.pop(name) for name, other in list(latest.items()) if other.end + 0.05 < turn.start]
        before = latest.get(turn.speaker, turn)
        latest[turn.speaker] = Turn(before.start, max(before.end, turn.end), turn.speaker)
        if len(latest) > _MAX_AT_ONCE:
            raise BhavaError(f"More than {_MAX_AT_ONCE} speakers talk at once at {turn.start:g} s.")
    return joined + list(latest.values())
