"""The voice in plain words. These are measurements of the recording, not the model's reasons."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import msgspec

from bhava.features.prosody import VoiceMeasures, pool
from bhava.files import RESOURCES
from bhava.inference.result import Segment
from bhava.inference.voices import Voice

NORMS_FILE = RESOURCES / "voice-norms.json"
Verdict = Literal["below", "within", "above"]


class Norm(msgspec.Struct, frozen=True):
    low: float  # most ordinary sentences lie between these two
    high: float
    swing: float  # most sentences by one person differ by less; for pitch, a ratio


class Wording(NamedTuple):
    title: str
    form: str
    unit: str
    below: str
    above: str


WORDINGS = {
    "pitch": Wording("Pitch level", ".0f", " Hz", "lower", "higher"),
    "pitch_range": Wording("Pitch range", ".1f", " semitones", "narrower", "wider"),
    "loudness_variation": Wording("Loudness variation", ".1f", " dB", "more even", "more varied"),
    "pace": Wording("Pace", ".1f", " syllables/s", "slower", "faster"),
    "pauses": Wording("Pauses within phrases", ".0%", " of the time", "less pausing", "more pausing"),
    "jitter": Wording("Pitch wobble (jitter)", ".1%", "", "steadier", "less steady"),
    "shimmer": Wording("Loudness wobble (shimmer)", ".1%", "", "steadier", "less steady"),
    "hnr": Wording("Clarity (harmonics to noise)", ".0f", " dB", "breathier or noisier", "clearer"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """One measure of a voice, beside the range that is usual."""

    measure: str
    value: float
    usual: tuple[float, float]
    verdict: Verdict
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Description:
    """One speaker's or channel's voice, or the whole recording's."""

    speaker: str | None
    channel: int | None
    compared_with: Literal["ordinary speech", "the enrolled voice"]
    observations: list[Observation]


def describe(measured: Iterable[tuple[Segment, VoiceMeasures]], voice: Voice | None) -> list[Description]:
    """Segments are measured apart and then averaged, since the norms are of single sentences too."""
    groups = defaultdict(list)
    for segment, measures in measured:
        groups[segment.speaker, segment.channel].append(measures)
    own = voice.measures if voice and voice.measures.seconds else None
    return [
        Description(
            speaker=speaker,
            channel=channel,
            compared_with="the enrolled voice" if own else "ordinary speech",
            observations=observe(pool(stretches), own),
        )
        for (speaker, channel), stretches in groups.items()
    ]


def observe(measures: VoiceMeasures, own: VoiceMeasures | None = None) -> list[Observation]:
    """Each measure that could be taken, against a person's `own` or else against ordinary speech."""
    observations = []
    for name, wording in WORDINGS.items():
        value, usual = getattr(measures, name), _usual(name, own)
        if value is None or usual is None:
            continue
        # Judged as printed, or "6.0 is above 4.1 to 6.0" could appear.
        shown, low, high = (float(format(number, wording.form).rstrip("%")) for number in (value, *usual))
        verdict: Verdict = "below" if shown < low else "above" if shown > high else "within"
        text = f"{wording.title}: {value:{wording.form}}{wording.unit}, {comparison(name, verdict)}."
        observations.append(Observation(measure=name, value=value, usual=usual, verdict=verdict, text=text))
    return observations


def comparison(measure: str, verdict: Verdict) -> str:
    return (
        "in the usual range" if verdict == "within" else f"{getattr(WORDINGS[measure], verdict)} than usual"
    )


def _usual(name: str, own: VoiceMeasures | None) -> tuple[float, float] | None:
    norm = _norms()[name]
    if own is None:
        return norm.low, norm.high
    if (centre := getattr(own, name)) is None:
        return None
    if name == "pitch":
        return round(centre / norm.swing, 4), round(centre * norm.swing, 4)
    return round(max(centre - norm.swing, min(centre, 0)), 4), round(centre + norm.swing, 4)


@cache
def _norms() -> dict[str, Norm]:
    return msgspec.json.decode(NORMS_FILE.read_bytes(), type=dict[str, Norm])
