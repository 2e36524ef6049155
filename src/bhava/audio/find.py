"""Finding the recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import PurePath

_SUFFIXES = (
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape au avi awb caf dts eac3 flac flv m2ts m4a m4b m4v mka mkv "
    "mov mp2 mp3 mp4 mpeg mpg mpga mts oga ogg ogv opus rf64 snd sph spx ts w64 wav wave weba webm wma wmv wv"
)
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())


def has_audio_suffix(path: str | os.PathLike[str]) -> bool:
    return PurePath(path).suffix.lower() in AUDIO_SUFFIXES


def find_recordings(folder: str | os.PathLike[str], _above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Audio and video files at any depth, by name, as they are found. Hidden files are passed over.

    A broken link, or a folder that cannot be listed, is given as it is, so that opening it reports the cause.
    """
    real = os.path.realpath(folder)
    if real in _above:  # a link back to a folder above
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield os.fspath(folder)
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if _is_broken_link(entry):
            if has_audio_suffix(entry.name):
                yield entry.path
        elif entry.is_dir():
            yield from find_recordings(entry.path, _above | {real})
        elif has_audio_suffix(entry.name) and entry.is_file():  # opening a named pipe could wait for ever
            yield entry.path


def _is_broken_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and not os.path.exists(entry.path)  # noqa: PTH110 (never raises)
