"""Whether explanations are true: does a label lose more when what they point to is cut out?

Steps are cut out and the rest is joined. Evidence is never made that way (it comes from frame logits, or
from steps hidden under noise), so it cannot do well here merely by sharing the test's artefacts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bhava.audio.samples import Floats
from bhava.audio.segment import Piece, SpeechCutter
from bhava.inference.attention import Attention, entropy
from bhava.inference.evidence import Finding, examine, step_spans
from bhava.inference.frames import Doubles, Frames
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import summarise
from bhava.parallel import ordered_map

_SHARE = 0.2
_DRAWS = 3  # random fifths of each clip
_FADE = 0.005  # seconds on each side of a join
_NEAREST_FIRST = ("temporal", "self", "rows")  # of a model's kinds of attention, by nearness to its output

Mask = NDArray[np.bool_]


class Faithfulness(msgspec.Struct, frozen=True, kw_only=True):
    """Means over the clips that have speech. What cannot be measured, such as absent attention, is None.

    A fall is how much probability the predicted label loses when a fifth of the speech is cut out. A margin
    is half the 95% interval of that fall's lead over the random one.
    """

    clips: int
    evidence_fall: float | None = None
    attention_fall: float | None = None
    random_fall: float | None = None
    evidence_margin: float | None = None
    attention_margin: float | None = None
    attention_entropy: float | None = None  # of the attention over time, heads together: 1 is even, 0 a point
    attention_row_entropy: float | None = None  # the same for each head and query, or each row, apart
    attention_on_speech: float | None = None  # its share on speech, not on silence or padding


class _Clip(NamedTuple):
    evidence_fall: float
    random_fall: float
    attention_fall: float | None = None
    attention_entropy: float | None = None
    attention_row_entropy: float | None = None
    attention_on_speech: float | None = None


def faithfulness(
    pipeline: Pipeline, clips: Iterable[Floats], *, seed: int = 0, jobs: int | None = None
) -> Faithfulness:
    """`clips` are mono, at the model's rate."""
    tried = ordered_map(
        lambda item: _try(pipeline, item[1], np.random.default_rng([seed, item[0]])), enumerate(clips), jobs
    )
    rows = [row for row in tried if row]
    if not rows:
        return Faithfulness(clips=0)
    columns = dict(zip(_Clip._fields, np.array(rows, float).T, strict=True))  # None becomes NaN
    figures = {name: column.mean() for name, column in columns.items()}
    if len(rows) > 1:
        for name in "evidence", "attention":
            lead = columns[f"{name}_fall"] - columns["random_fall"]
            figures[f"{name}_margin"] = 1.96 * lead.std(ddof=1) / np.sqrt(len(rows))
    known = {name: round(float(figure), 4) for name, figure in figures.items() if np.isfinite(figure)}
    return Faithfulness(clips=len(rows), **known)


def _try(pipeline: Pipeline, clip: Floats, random: np.random.Generator) -> _Clip | None:
    pieces = list(pipeline.tracks().cut([clip[:, None]]))
    findings = [examine(pipeline, piece) for piece in pieces]
    speech = _speech_steps(pipeline, clip, findings)
    if speech.sum() < 2:
        return None
    before = summarise([finding.segment for finding in findings], 0)

    def fall(ranking: Doubles) -> float:
        # Ties, as under even attention, are broken at random and not by time.
        order = [step for step in np.lexsort((random.random(len(speech)), -ranking)) if speech[step]]
        kept = np.ones(len(speech), bool)
        kept[order[: max(round(_SHARE * len(order)), 1)]] = False
        return before.confidence - _scores(pipeline, pieces, findings, kept)[before.label]

    row = pipeline.labels.index(before.label)
    evidence = [finding.weights[row] * finding.weights.shape[1] for finding in findings]
    by_chance = float(np.mean([fall(np.zeros(len(speech))) for _ in range(_DRAWS)]))
    falls = _Clip(fall(np.concatenate(evidence)), by_chance)
    attention = [main for finding in findings if (main := _main_attention(finding))]
    if not attention:
        return falls
    shares = [_step_shares(*pair) for pair in zip(attention, findings, strict=True)]
    return falls._replace(
        attention_fall=fall(np.concatenate([share * len(share) for share in shares])),
        attention_entropy=float(np.mean([entropy(np.abs(one.weights).mean(axis=0)) for one in attention])),
        attention_row_entropy=float(np.mean([one.entropy or 0 for one in attention])),
        attention_on_speech=float(np.concatenate(shares)[speech].sum() / len(shares)),
    )


def _speech_steps(pipeline: Pipeline, clip: Floats, findings: Sequence[Finding]) -> Mask:
    """A model that hears whole clips has steps of silence, whose removal would make chance easy to beat."""
    middles = np.array([at for one in findings for at in (one.edges[:-1] + one.edges[1:]) / 2])
    spoken = SpeechCutter(pipeline.model.spec.front_end.rate, 1).push(clip[:, None], last=True)
    speech = np.array([any(piece.start <= at < piece.end for piece in spoken) for at in middles], bool)
    return speech if spoken else np.ones(len(middles), bool)


def _main_attention(finding: Finding) -> Attention | None:
    return next((one for kind in _NEAREST_FIRST for one in finding.attention if one.kind == kind), None)


def _step_shares(attention: Attention, finding: Finding) -> Doubles:
    """Each step's share of all of a piece's attention, that on padding included."""
    profile = np.abs(attention.weights).mean(axis=0)
    sums = Frames(1 / len(profile), 0).gather(profile, np.linspace(0, 1, len(finding.edges)))
    shares: Doubles = sums / (sums.sum() or 1) * (1 - attention.padding)
    return shares


def _scores(
    pipeline: Pipeline, pieces: Sequence[Piece], findings: Sequence[Finding], kept: Mask
) -> dict[str, float]:
    """The clip's scores from the steps that are kept. Speech is not detected anew: that would add noise."""
    rate, segments = pipeline.model.spec.front_end.rate, []
    masks = np.split(kept, np.cumsum([finding.weights.shape[1] for finding in findings])[:-1])
    for piece, finding, mask in zip(pieces, findings, masks, strict=True):
        if mask.all():
            segments.append(finding.segment)
        elif mask.any():
            samples = _joined(piece.samples, mask, _FADE * rate)
            segments.append(
                pipeline.score(replace(piece, end=piece.start + len(samples) / rate, samples=samples))
            )
    return summarise(segments, 0).scores


def _joined(samples: Floats, kept: Mask, fade: float) -> Floats:
    """The kept steps end to end, faded at each cut so that it does not click."""
    spans = list(step_spans(len(samples), len(kept)))
    at, gain = np.arange(len(samples)), np.ones(len(samples), np.float32)
    for span in compress(spans, ~kept):
        gain *= (np.maximum(span.start - at, at - span.stop) / fade).clip(0, 1)
    return np.concatenate([samples[span] * gain[span] for span in compress(spans, kept)])
