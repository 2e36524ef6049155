"""What goes wrong, in words meant for the user."""

from dataclasses import dataclass


class BhavaError(ValueError):
    """A fault in what Bhava was given. The message names the cause."""


class AudioError(BhavaError):
    """A recording cannot be read."""


class LimitError(AudioError):
    """A recording is past a stated limit."""


class ModelError(BhavaError):
    """A model folder or voice file cannot be used."""


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning that travels inside a result."""

    code: str
    message: str

    def __post_init__(self) -> None:
        # It may name a file whose name is in another encoding, which JSON could not hold.
        object.__setattr__(self, "message", self.message.encode("utf-8", "backslashreplace").decode())
