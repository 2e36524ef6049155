"""Time `bhava predict --ray` against the local pool, on the same files and the same two cores.

    python scripts/loopback_cluster.py python benchmarks/cluster.py FOLDER

Each side is also timed on one file, to tell its start-up from its steady rate. Use a quiet machine.
"""

import argparse
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

from bhava.audio.find import find_recordings

CORES = 2  # the cluster's two nodes have one each
SIDES = {"local pool": ["--jobs", str(CORES)], "Ray cluster": ["--ray", "127.0.0.1:6379"]}


def timed(source: str, options: list[str], repeats: int) -> tuple[float, str]:
    """The fastest run's seconds, and its records."""
    command = [sys.executable, "-m", "bhava", "predict", source, "--format", "jsonl", *options]
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        runs.append((time.perf_counter() - start, done.stdout))
        if done.returncode:
            sys.exit(done.stderr)
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this through scripts/loopback_cluster.py.")
    files = list(find_recordings(given.folder))
    start_up = {side: timed(files[0], options, given.repeats)[0] for side, options in SIDES.items()}
    runs = {side: timed(given.folder, options, given.repeats) for side, options in SIDES.items()}
    (local, records), (cluster, cluster_records) = runs.values()
    if records != cluster_records:
        sys.exit("The cluster's records differ from the local ones.")

    audio = sum(json.loads(line)["duration"] for line in records.splitlines())
    megabytes = sum(Path(file).stat().st_size for file in files) / 1e6
    print(f"{len(files)} files, {audio / 60:.1f} minutes, {megabytes:.0f} MB; the records are equal.\n")
    print("| Run on | Start-up (s) | Total (s) | Audio s per core s | Core-hours for a million hours |")
    print("|---|---|---|---|---|")
    for side, (total, _) in runs.items():
        speed = audio / (total - start_up[side]) / CORES
        print(f"| {side} | {start_up[side]:.1f} | {total:.1f} | {speed:.0f} | {1e6 / speed:,.0f} |")
    steady = (cluster - start_up["Ray cluster"]) / (local - start_up["local pool"])
    print(f"\nThe cluster takes {cluster / local:.2f} times as long, or {steady:.2f} times after start-up.")
    print(f"A million hours of such files is {megabytes / audio * 3600:.0f} TB, all read by the one driver.")


if __name__ == "__main__":
    main()
