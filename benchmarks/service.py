"""Load `bhava serve` over loopback, with a server that this script starts and stops.

    python benchmarks/service.py FOLDER_OF_SHORT_CLIPS

It exits with 1 if a target is missed. The clients share the machine with the server, so use a quiet one.
"""

import argparse
import asyncio
import http.client
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect

import bhava
from bhava.audio.decode import read_samples
from bhava.audio.find import find_recordings
from bhava.parallel import usable_cores

RATE = 16_000
BOUNDARY = "bhava-benchmark-5d41402abc4b2a76"


@contextmanager
def serving(model):
    command = [sys.executable, "-m", "bhava", "serve", "--port", "0", *(["--model", model] if model else [])]
    environment = {**os.environ, "BHAVA_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            ThreadPoolExecutor(1).submit(sys.stderr.writelines, server.stderr)  # a full pipe would block it
            yield port
        finally:
            server.terminate()


def form(audio):
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="clip"\r\n\r\n'
    return head.encode() + audio + f"\r\n--{BOUNDARY}--\r\n".encode()


def send_all(port, requests, clients):
    """The status and the seconds of each (path, body). Each client waits for one answer at a time."""
    waiting = iter(requests)
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}

    def client(_):
        answers = []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            for path, body in waiting:
                began = time.perf_counter()
                connection.request("POST", path, body, headers)
                response = connection.getresponse()
                response.read()
                answers.append((response.status, time.perf_counter() - began))
        return answers

    with ThreadPoolExecutor(clients) as pool:
        return [answer for answers in pool.map(client, range(clients)) for answer in answers]


def megabytes(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode()
    return float(re.search(r"^process_resident_memory_bytes (\S+)", metrics, re.MULTILINE)[1]) / 1e6


def spread(seconds):
    median, high = np.percentile(seconds, [50, 95]) * 1000
    return f"median {median:.0f} ms, 95th percentile {high:.0f} ms"


def throughput(port, clips, given):
    """Batch and HTTP take turns on the same clips, and each keeps its best of three."""
    recognizer = bhava.load(given.model)
    requests = [("/v1/predict", form(clip.read_bytes())) for clip in clips]
    batch, served, answers = [], [], []
    for _ in range(3):
        began = time.perf_counter()
        audio = sum(result.duration for result in recognizer.predict_many(clips))
        batch.append(time.perf_counter() - began)
        began = time.perf_counter()
        answers += send_all(port, requests, given.clients)
        served.append(time.perf_counter() - began)
    alone = send_all(port, requests[:50], 1)
    ratio = min(batch) / min(served)
    print(f"{len(clips)} clips of {audio / len(clips):.1f} s on average")
    print(f"1 client: {spread([seconds for _, seconds in alone])}")
    print(f"{given.clients} clients: {spread([seconds for _, seconds in answers])}")
    print(f"  {len(clips) / min(served):.1f} clips/s, {ratio:.0%} of batch throughput (target: 70%)")
    return ratio >= 0.7 and all(status == 200 for status, _ in answers)


async def speak(port, samples, delay, step):
    """Send audio as fast as it would be spoken. Gives how long each reading came after its audio."""
    await asyncio.sleep(delay)
    async with connect(f"ws://127.0.0.1:{port}/v1/stream?encoding=f32le", proxy=None) as socket:
        began = time.perf_counter()

        async def send():
            for start in range(0, len(samples), step):
                await asyncio.sleep(began + (start + step) / RATE - time.perf_counter())
                await socket.send(samples[start : start + step].tobytes())
            await socket.send('{"type": "end"}')

        sending = asyncio.create_task(send())
        lags = [time.perf_counter() - began - json.loads(message)["heard"] async for message in socket]
        await sending
        return lags


def streams(port, clips, given):
    speech = np.concatenate([read_samples(clip) for clip in clips[:100]])
    length, step = given.seconds * RATE, given.chunk_ms * RATE // 1000
    parts = np.resize(speech, (given.streams, length))

    async def together():
        return await asyncio.gather(
            *(speak(port, part, n / len(parts), step) for n, part in enumerate(parts))
        )

    lags = [lag for stream in asyncio.run(together()) for lag in stream]
    print(f"{given.streams} live streams of {given.seconds} s in {given.chunk_ms} ms chunks")
    print(f"  lag behind the audio: {spread(lags)}, most {max(lags) * 1000:.0f} ms (target: under 1000)")
    return max(lags) < 1


def mixed_request(chance, clips):
    audio = chance.choice(clips).read_bytes()
    damaged = bytearray(audio)
    for _ in range(20):
        damaged[chance.randrange(min(len(audio), 2_000))] = chance.randrange(256)
    return chance.choice(
        [
            ("/v1/predict", form(audio)),
            ("/v1/predict?format=csv&per_channel=true", form(audio)),
            ("/v1/explain", form(audio)),
            ("/v1/enroll?neutral=true", form(audio)),
            ("/v1/predict", form(audio[: chance.randrange(len(audio))])),
            ("/v1/predict", form(bytes(damaged))),
            ("/v1/predict", form(chance.randbytes(chance.randrange(5_000)))),
            ("/v1/predict", chance.randbytes(200)),
            ("/v1/predict?labels=none", form(audio)),
            ("/nowhere", b""),
        ]
    )


def endurance(port, clips, given):
    """Memory is read after each tenth of the requests. The first fifth warms the allocator up."""
    chance, statuses, memory = random.Random(0), Counter(), []
    for _ in range(10):
        requests = [mixed_request(chance, clips) for _ in range(given.requests // 10)]
        statuses.update(status for status, _ in send_all(port, requests, given.clients))
        memory.append(megabytes(port))
    growth = memory[-1] / memory[1] - 1
    print(f"{statuses.total()} mixed requests: {dict(sorted(statuses.items()))} (target: no 500)")
    print(f"  memory in MB: {' '.join(f'{size:.0f}' for size in memory)}")
    print(f"  growth after the first fifth: {growth:.1%} (target: under 10%)")
    return max(statuses) < 500 and growth < 0.1


def main():
    parts = {part.__name__: part for part in (throughput, streams, endurance)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--model")
    parser.add_argument("--only", choices=parts)
    sizes = {"clips": 300, "clients": 16, "streams": 20, "seconds": 60, "chunk-ms": 100, "requests": 5_000}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    given = parser.parse_args()
    clips = [Path(path) for path in islice(cycle(find_recordings(given.folder)), given.clips)]
    if not clips:
        parser.error(f"{given.folder} holds no recordings")
    print(f"{usable_cores()} cores")
    with serving(given.model) as port:
        met = [part(port, clips, given) for name, part in parts.items() if given.only in (None, name)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
