"""Reading people's text files, and writing files that are whole or absent."""

import os
import secrets
from pathlib import Path

from bhava.errors import BhavaError

RESOURCES = Path(__file__).parent / "resources"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))


def decode_text(data: bytes, name: str) -> str:
    """The text of a file in Unicode or, as Excel saves it, Windows-1252."""
    from charset_normalizer import from_bytes  # slow to import, and most commands read no text

    # Left to choose among all code pages, it takes "Søren" for "Sřren" and short UTF-8 for Chinese.
    readings = from_bytes(data, cp_isolation=_ENCODINGS)
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None:
        raise BhavaError(f"{name} is not a text file in an encoding that Bhava reads. Save it as UTF-8.")
    return str(text)


def utf8(text: str) -> bytes:
    """Encode text that may hold a file name in another encoding, whose stray bytes become escapes."""
    return text.encode("utf-8", "backslashreplace")


def storable(text: str) -> str:
    """Text that JSON can hold, though it came from a file name in another encoding."""
    return utf8(text).decode()


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Refuse an output before the work is done whose result could not be stored in it."""
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest == path and path.is_dir() != folder:
        kinds = "a file. The output must be a folder" if folder else "a folder. Name a file to write"
        raise BhavaError(f"{path} is {kinds}.")
    if nearest != path and not nearest.is_dir():
        raise BhavaError(f"{path} cannot be written: {nearest} is a file, not a folder.")
    if not os.access(nearest, os.W_OK):
        raise BhavaError(f"{path} cannot be written: there is no permission to change {nearest}.")


def write_whole(path: Path, content: str | bytes, *, private: bool = False, durable: bool = True) -> None:
    """Write a file so that a kill or a full disk leaves the old content, never a part of the new."""
    data = utf8(content) if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        path.write_bytes(data)
        return
    path = path.resolve()  # nor is a link
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.write(data)
            if durable:  # even through a power cut
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
