"""How much audio a stream needs before each reading. It counts samples, so the machine does not matter.

python benchmarks/live_delay.py FOLDER_OF_SPEECH
"""

import sys
from itertools import pairwise

import numpy as np

import bhava
from bhava.audio.decode import read_samples
from bhava.audio.find import find_recordings

SECONDS = 30  # of each recording
CHUNKS_A_SECOND = 50


def delays(recognizer, paths, rate):
    """From each segment's start to its first reading, and from its end to its final one."""
    first, final, step = [], [], rate // CHUNKS_A_SECOND
    for path in paths:
        samples = np.pad(read_samples(path, rate)[: SECONDS * rate], (0, rate))
        stream = recognizer.stream(rate)
        readings = [
            one for at in range(0, len(samples), step) for one in stream.push(samples[at : at + step])
        ]
        pairs = pairwise([None, *readings])
        first += [one.heard - one.start for before, one in pairs if before is None or before.final]
        final += [one.heard - one.end for one in readings if one.final]
    return first, final


def main(folder):
    recognizer, paths = bhava.load(), list(find_recordings(folder))
    print(
        "| Rate | Segments | First reading: median, most | Final reading: median, most |\n|---|---|---|---|"
    )
    for rate in (8_000, 16_000, 44_100, 48_000):
        first, final = delays(recognizer, paths, rate)
        cells = [f"{np.median(waits):.2f} s, {max(waits):.2f} s" for waits in (first, final)]
        print(f"| {rate / 1000:g} kHz | {len(final)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
