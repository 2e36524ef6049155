"""Time Bhava beside a wav2vec2-base classifier in one run, from files to results, with default settings.

    python benchmarks/speed.py CLIPS [--train RAVDESS]

CLIPS is a labelled corpus of at least 2,000 short clips. Use a quiet machine; it takes about ten minutes.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import av
import httpx
import numpy as np

import bhava
from bhava.audio.decode import Recording, read_samples
from bhava.audio.find import find_recordings
from bhava.inference.pipeline import Pipeline
from bhava.parallel import usable_cores

BHAVA = [sys.executable, "-m", "bhava"]
PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]
FORMATS = {"mp3": ("libmp3lame", 44_100), "m4a": ("aac", 44_100), "opus": ("libopus", 48_000)}
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(time.perf_counter() - began, peak, file=sys.stderr)
sys.exit(code)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(*command: object, **environment: str) -> Run:
    call = [sys.executable, "-c", MEASURE, *map(str, command)]
    done = subprocess.run(call, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Run(seconds, megabytes, done.stdout)


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def row(name: str, ours: str, peer: str = "", ratio: str = "") -> None:
    print(f"| {name} | {ours} | {peer} | {ratio} |", flush=True)


def joined(path: Path, clips: list[str], seconds: int, codec: str = "pcm_s16le", rate: int = 16_000) -> Path:
    """The clips end to end, as one recording of this length."""
    with av.open(str(path), "w") as file:
        track, written = file.add_stream(codec, rate=rate, layout="mono"), 0
        for clip in cycle(clips):
            samples = read_samples(clip, rate)[: seconds * rate - written]
            if not len(samples):
                break
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, written
            file.mux(track.encode(frame))
            written += len(samples)
        file.mux(track.encode(None))
    return path


@contextmanager
def served() -> Iterator[Callable[[str | Path], object]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([*BHAVA, "serve", "--port", str(port)], stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client:
            for _ in range(100):
                with suppress(httpx.TransportError):
                    client.get("/healthz")
                    break
                time.sleep(0.2)
            yield lambda path: client.post(
                "/v1/predict", files={"file": Path(path).read_bytes()}
            ).raise_for_status()
    finally:
        server.terminate()
        server.wait()


def peer_rate(done: Run) -> float:
    """Seconds of audio a second, without the peer's start-up."""
    audio, spent = np.sum(json.loads(done.output), axis=0)
    return float(audio / spent)


def one_clip(clip: Path, recognizer: bhava.Recognizer, post: Callable[[Path], object]) -> None:
    peer = statistics.median(spent for _, spent in json.loads(run(*PEER, *[clip] * 9).output))
    for name, work in (("Python", lambda: recognizer.predict(clip)), ("HTTP", lambda: post(clip))):
        ours = timed(work, 31)
        row(
            f"One 3 s clip, model loaded, {name}",
            f"{1000 * ours:.0f} ms",
            f"{1000 * peer:.0f} ms",
            f"1/{peer / ours:.1f}",
        )
    ours, peer = (
        statistics.median(run(*call, clip).seconds for _ in range(3)) for call in ([*BHAVA, "predict"], PEER)
    )
    row("From command to answer, one clip", f"{ours:.2f} s", f"{peer:.2f} s", f"1/{peer / ours:.1f}")


def throughput(name: str, audio: float, seconds: float, peer: float) -> None:
    row(name, f"{audio / seconds:.0f} s/s", f"{peer:.1f} s/s", f"{audio / seconds / peer:.1f}x")


def many_clips(clips: list[str], recognizer: bhava.Recognizer, post: Callable[[str], object]) -> float:
    peer, ours = run(*PEER, *clips[::25]), run(*BHAVA, "predict", "--format", "jsonl", *clips)
    durations = [json.loads(line)["duration"] for line in ours.output.splitlines()]
    throughput(f"{len(clips):,} clips, command line", sum(durations), ours.seconds, peer_rate(peer))
    row(
        "Their peak memory",
        f"{ours.megabytes:.0f} MB",
        f"{peer.megabytes:.0f} MB",
        f"1/{peer.megabytes / ours.megabytes:.1f}",
    )
    some, audio = clips[::4], sum(durations[::4])
    both = timed(lambda: list(recognizer.predict_many(some)))
    throughput(f"{len(some)} clips, Python", audio, both, peer_rate(peer))
    row(
        "Every core against one, on those",
        "",
        "",
        f"{timed(lambda: list(recognizer.predict_many(some, jobs=1))) / both:.2f}x",
    )
    with ThreadPoolExecutor(8) as pool:
        throughput(
            f"{len(some)} clips, HTTP", audio, timed(lambda: list(pool.map(post, some))), peer_rate(peer)
        )
    return peer_rate(peer)


def long_files(
    clips: list[str], folder: Path, recognizer: bhava.Recognizer, post: Callable[[Path], object]
) -> Path:
    peer = peer_rate(run(*PEER, joined(folder / "peer.wav", clips, 120)))
    files = {seconds: joined(folder / f"{seconds}.wav", clips, seconds) for seconds in (180, 1080, 10_800)}
    runs = {seconds: run(*BHAVA, "predict", "--format", "jsonl", path) for seconds, path in files.items()}
    throughput("Three hours in one WAV, command line", 10_800, runs[10_800].seconds, peer)
    row("Three hours against 18 minutes: time", "", "", f"{runs[10_800].seconds / runs[1080].seconds:.1f}x")
    row(
        "Peak memory at 3 minutes, 18 minutes, 3 hours",
        ", ".join(f"{r.megabytes:.0f}" for r in runs.values()) + " MB",
    )
    both = timed(lambda: recognizer.predict(files[1080]))
    throughput("18 minutes, Python", 1080, both, peer)
    row(
        "Every core against one, on that",
        "",
        "",
        f"{timed(lambda: recognizer.predict(files[1080], jobs=1)) / both:.2f}x",
    )
    throughput("18 minutes, HTTP", 1080, timed(lambda: post(files[1080])), peer)
    for suffix, (codec, rate) in FORMATS.items():
        path = joined(folder / f"long.{suffix}", clips, 1080, codec, rate)
        throughput(f"18 minutes of {suffix}, command line", 1080, run(*BHAVA, "predict", path).seconds, peer)
    explained = run(*BHAVA, "explain", files[1080], "--format", "json").seconds
    row(
        "`explain` against `predict`, 18 minutes",
        f"{explained:.1f} s",
        "",
        f"{explained / runs[1080].seconds:.1f}x",
    )
    return files[180]


def stages(path: Path, recognizer: bhava.Recognizer) -> None:
    """On one thread, and the model's matrix products at the speed of a large int8 product."""
    model, blocks = recognizer.model, list(Recording(path))
    front_end, pipeline = model.spec.front_end, Pipeline(model)
    pieces = list(front_end.tracks().cut(blocks))
    times = {
        "decoding": timed(lambda: list(Recording(path)), 3),
        "detection": timed(lambda: list(front_end.tracks().cut(blocks)), 3),
        "features": timed(lambda: [front_end.extract(piece.samples) for piece in pieces], 3),
    }
    times["model"] = timed(lambda: [pipeline.score(piece) for piece in pieces], 3) - times["features"]
    row(
        "Share of the time",
        ", ".join(f"{name} {part / sum(times.values()):.0%}" for name, part in times.items()),
    )
    speech = sum(piece.end - piece.start for piece in pieces)
    floor = (
        speech / model.spec.frame_steps["frame_logits"] * len(model.graph) / int8_rate()
    )  # a byte is a weight
    row(
        "The model against its arithmetic floor",
        f"{1000 * times['model'] / speech:.1f} ms/s",
        "",
        f"{times['model'] / floor:.2f}x",
    )


def int8_rate(size: int = 1024) -> float:
    """Multiply-adds a second on one core."""
    import onnx.parser

    from bhava.runtime import open_session

    graph = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 17]>'
        "rate (uint8[n, n] a) => (int32[n, n] c) {c = MatMulInteger(a, b)}"
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((size, size), np.int8), "b"))
    session, values = open_session(graph.SerializeToString()), np.ones((size, size), np.uint8)
    return size**3 / timed(lambda: session.run(None, {"a": values}), 21)


def other_commands(clips: list[str], corpus: Path, train: Path | None, folder: Path, peer: float) -> None:
    row(
        "`enroll`, 20 clips",
        f"{run(*BHAVA, 'enroll', *clips[:20], '--output', folder / 'voice').seconds:.1f} s",
    )
    for command, data in (("inspect", corpus), ("evaluate", train or corpus)):
        row(
            f"`{command}`, {len(list(find_recordings(data))):,} clips",
            f"{run(*BHAVA, command, data).seconds:.1f} s",
        )
    if train:
        forward = sum(len(read_samples(path)) for path in find_recordings(train)) / 16_000 / peer
        ours = run(
            *BHAVA, "train", train, "--output", folder / "model", BHAVA_CACHE=str(folder / "cache")
        ).seconds
        row(
            "`train`, cold cache, against one pass of the peer",
            f"{ours:.0f} s",
            f"{forward:.0f} s",
            f"1/{forward / ours:.1f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clips", type=Path)
    parser.add_argument("--train", type=Path, help="a corpus to time `evaluate` and `train` on")
    given = parser.parse_args()
    every = list(find_recordings(given.clips))
    clips = [every[at] for at in np.random.default_rng(0).permutation(len(every))[:2000]]
    recognizer = bhava.load()
    print(
        f"{recognizer.model.id} on {usable_cores()} cores\n\n"
        "| Measure | Bhava | Peer | Ratio |\n|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as name, served() as post:
        folder = Path(name)
        one_clip(joined(folder / "clip.wav", clips, 3), recognizer, post)
        peer = many_clips(clips, recognizer, post)
        stages(long_files(clips, folder, recognizer, post), recognizer)
        other_commands(clips, given.clips, given.train, folder, peer)


if __name__ == "__main__":
    main()
