"""Whether the default model's evidence lies in the right place, is faithful, and is cheap.

    python benchmarks/explanations.py RAVDESS_FOLDER

It exits with 1 if a target is missed. The cost is a ratio of CPU times on one thread.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import bhava
from bhava.audio.decode import Recording, read_samples
from bhava.audio.find import find_recordings
from bhava.evaluation.faithfulness import faithfulness
from bhava.inference.explain import explain
from bhava.inference.pipeline import Pipeline

RATE = 16_000


def sandwiches(files):
    """Each actor's angry sentence, at both intensities, between two neutral ones."""
    for actor in range(1, 25):
        for intensity in 1, 2:
            takes = "01-01-01-01", f"05-{intensity:02}-02-01", "01-01-02-02"
            yield [read_samples(files[f"03-01-{take}-{actor:02}"]) for take in takes]


def trimmed(pipeline, clip):
    pieces = list(pipeline.tracks().cut([clip[:, None]]))
    return clip[round(pieces[0].start * RATE) : round(pieces[-1].end * RATE)] if pieces else clip


def share_in_middle(pipeline, clips):
    """The middle clip's share of the positive evidence for "angry". With none at all, it is 0."""
    start, end = np.cumsum([len(clip) for clip in clips[:2]]) / RATE
    steps = explain(pipeline, Recording(np.concatenate(clips), sample_rate=RATE), label="angry").evidence
    weights = np.array([max(step.weight, 0) for step in steps])
    inside = [start <= (step.start + step.end) / 2 < end for step in steps]
    return weights[inside].sum() / (weights.sum() or 1)


def cost(pipeline, clips):
    """The CPU time of explaining over that of predicting, taken in turns so that both meet the same load."""
    spent = np.zeros(2)
    for clip in clips:
        for index, work in enumerate((Pipeline.run, explain)):
            began = time.process_time()
            work(pipeline, Recording(clip, sample_rate=RATE), jobs=1)
            spent[index] += time.process_time() - began
    return spent[1] / spent[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--every", type=int, default=1, help="cut fifths out of every Nth clip only")
    given = parser.parse_args()
    files = {Path(path).stem: path for path in find_recordings(str(given.folder))}
    pipeline = Pipeline(bhava.load(given.model).model)

    recorded = list(sandwiches(files))
    joined = [[trimmed(pipeline, clip) for clip in clips] for clips in recorded]
    apart, close = (np.array([share_in_middle(pipeline, c) for c in group]) for group in (recorded, joined))
    for name, shares in ("as recorded", apart), ("with the pauses cut out", close):
        print(
            f"Positive evidence for angry in the angry sentence, {name}: mean {shares.mean():.0%}, "
            f"median {np.median(shares):.0%}, 75% or more in {(shares >= 0.75).sum()} of {len(shares)}"
        )

    found = faithfulness(pipeline, (read_samples(files[name]) for name in sorted(files)[:: given.every]))
    print(
        f"Fall in probability over {found.clips} clips: top fifth {found.evidence_fall:.3f}, "
        f"random fifth {found.random_fall:.3f}, ratio {found.evidence_fall / found.random_fall:.1f}, "
        f"difference {found.evidence_fall - found.random_fall:.3f} ± {found.evidence_margin:.3f}"
    )

    dense = [clip for clips in joined[:16] for clip in clips]
    ratios = cost(pipeline, dense), cost(pipeline, [np.concatenate(dense)])
    print("Explaining over predicting: {:.2f} for single sentences, {:.2f} for one long file".format(*ratios))
    return apart.mean() >= 0.75 and found.evidence_fall >= 2 * max(found.random_fall, 0) and max(ratios) <= 3


if __name__ == "__main__":
    sys.exit(not main())
