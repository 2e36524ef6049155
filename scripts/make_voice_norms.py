"""Measure ordinary speech, for explanations to compare a voice with.

    python scripts/make_voice_norms.py FOLDER

FOLDER holds single sentences, and a manifest.csv with their `path` and `speaker`.
"""

import csv
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from bhava.audio.decode import Recording
from bhava.audio.samples import SPEECH_RATE
from bhava.features.frontend import FrontEnd
from bhava.features.kinds import Waveform
from bhava.features.prosody import MEASURES, VoiceMeasures, measure_voice, pool
from bhava.files import write_whole
from bhava.inference.description import NORMS_FILE, Norm


def measure(path: Path) -> VoiceMeasures:
    pieces = FrontEnd(Waveform()).tracks().cut(Recording(path))
    return pool([measure_voice(piece.samples, SPEECH_RATE) for piece in pieces])


def norm(name: str, speakers: list[list[VoiceMeasures]]) -> Norm:
    values = [[value for clip in clips if (value := getattr(clip, name)) is not None] for clips in speakers]
    pairs = np.array([pair for own in values for pair in pairwise(own)])
    # Pitch takes in men, women and children at once, so only what is beyond nearly all of them stands out.
    tail = 0.01 if name == "pitch" else 0.05
    low, high = np.quantile(np.concatenate(values), [tail, 1 - tail])
    swings = pairs.max(axis=1) / pairs.min(axis=1) if name == "pitch" else np.ptp(pairs, axis=1)
    print(f"{name}: {sum(map(len, values))} clips, {len(pairs)} pairs by one speaker")
    return Norm(*(float(f"{number:.3g}") for number in (low, high, np.quantile(swings, 0.9))))


def main(folder: Path) -> None:
    speakers = defaultdict(list)
    with (folder / "manifest.csv").open(encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest):
            speakers[row["speaker"]].append(measure(folder / row["path"]))
    norms = {name: norm(name, list(speakers.values())) for name in MEASURES}
    write_whole(NORMS_FILE, msgspec.json.format(msgspec.json.encode(norms), indent=1) + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
