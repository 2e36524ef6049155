"""Who may call the service, and how much they may ask of it."""

from dataclasses import dataclass, field

MEGABYTE = 1_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    upload_bytes: int = 256 * MEGABYTE  # of one request
    audio_seconds: float = 4 * 3600.0  # decoded, of all the files in one request
    idle_seconds: float = 30.0  # without a byte of an upload or a message of a stream
    requests: int = 64  # uploading, waiting or being analysed
    streams: int = 64
    stream_rate: int = 192_000  # Hz
    stream_channels: int = 8
    stream_lead_seconds: float = 600.0  # how far a stream's audio may run ahead of the clock
    message_bytes: int = 16 * MEGABYTE
    option_file_bytes: int = 4 * MEGABYTE  # a voice file or an RTTM


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    token: str | None = field(default=None, repr=False)
    hosts: frozenset[str] = frozenset()  # names that the service answers to, besides localhost
    limits: Limits = Limits()
