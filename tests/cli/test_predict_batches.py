import json
import os
import random
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from support import BHAVA, write_audio
from toy_models import toy_model


@pytest.fixture
def archive(tmp_path, monkeypatch, speech_samples):
    """The names of 40 clips in the folder `in`."""
    monkeypatch.chdir(tmp_path)
    return [str(write_audio(f"in/{number:02}.wav", speech_samples[12_000:32_000])) for number in range(40)]


@contextmanager
def running(*args):
    with subprocess.Popen(
        [*BHAVA, "predict", *map(str, args)], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def first_line(process):
    assert select.select([process.stdout], [], [], 120)[0], "no record came"
    return process.stdout.readline()


def files(path):
    return [json.loads(line)["file"] for line in path.read_bytes().splitlines()]


def long_recording(path, samples, copies):
    """A WAV with the header of a piped one, so that more samples can simply follow."""
    header = write_audio(path, []).read_bytes()
    path.write_bytes(header[:-4] + b"\xff" * 4 + np.int16(samples * 32767).tobytes() * copies)
    return path


def test_after_kills_and_resumes_each_file_has_one_record(run_cli, archive, tmp_path):
    out, chance = tmp_path / "out.jsonl", random.Random(0)
    out.touch()
    for _ in range(4):
        with running("in", "-o", out, "--resume") as process:
            size = out.stat().st_size
            while out.stat().st_size <= size and process.poll() is None:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.03))
        with out.open("ab") as file:  # as if the kill had come in the middle of a write
            file.write(b'{"file": "in/39.wav", "status": "ok", "dura'[: chance.randrange(40)])
    assert run_cli("predict", "./in", tmp_path / archive[0], "-o", out, "--resume").returncode == 0
    assert list(map(os.path.normpath, files(out))) == archive


def test_resume_leaves_other_files_alone(run_cli, archive, tmp_path):
    out = tmp_path / "out.jsonl"
    toy_model().save(tmp_path / "toy")
    run_cli("predict", archive[0], "--labels", "sad,happy", "-o", out)
    ours = out.read_bytes()
    for content, more, cause in [
        (ours, [], "written with --labels happy,sad"),
        (ours, ["--model", "toy"], "written by default@"),
        (b"my notes", [], "line 1 of"),
    ]:
        out.write_bytes(content)
        done = run_cli("predict", "in", "-o", out, "--resume", *more)
        assert done.returncode == 2 and cause in done.stderr
        assert out.read_bytes() == content


def test_a_full_disk_keeps_whole_records_to_resume_from(run_cli, archive, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000))

    settings = {"preexec_fn": small_disk, "env": {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}}
    done = run_cli("predict", "in", "-o", "out.jsonl", **settings)
    assert done.returncode == 1 and "out.jsonl: File too large" in done.stderr and "--resume" in done.stderr
    assert 5 < len(files(tmp_path / "out.jsonl")) < 15
    run_cli("predict", "in", "-o", "out.jsonl", "--resume")
    assert files(tmp_path / "out.jsonl") == archive


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_stdout_is_one_clear_line(archive):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = subprocess.run([*BHAVA, "predict", "in"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "bhava: No space left on device\n")


def test_a_closed_pipe_ends_the_run_quietly(archive):
    with running(*archive * 20, "--format", "jsonl") as process:
        first_line(process)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_record_is_written_while_the_next_file_is_still_coming(archive, jobs):
    os.mkfifo("slow.wav")
    with running(archive[0], "slow.wav", archive[1], "--format", "jsonl", "--jobs", jobs) as process:
        assert json.loads(first_line(process))["file"] == archive[0]


def test_ctrl_c_does_not_wait_for_long_files(archive, tmp_path):
    long = write_audio(tmp_path / "long.wav", [])
    long.write_bytes(long.read_bytes()[:-4] + b"\xff" * 4)
    os.truncate(long, 10 * 3600 * 32_000)  # ten hours of silence that take no room
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    with running(archive[0], long, long, "--format", "jsonl", "--jobs", 2) as process:
        first_line(process)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.stderr.read(), process.wait()) == (b"", b"", 130)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 20


def test_a_huge_archive_is_not_listed_before_the_first_record(recognizer, archive, tmp_path, monkeypatch):
    for number in range(200):
        (tmp_path / "in" / f"part{number}").mkdir()
        for index in range(5):
            os.link(archive[0], f"in/part{number}/{index}.wav")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert next(recognizer.predict_many("in", jobs=2)).status == "ok"
    assert listed == ["in"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figures")
def test_memory_does_not_grow_with_the_recording(speech_samples, tmp_path):
    """Three minutes against thirty."""
    script = "import bhava, sys; bhava.load().predict(sys.argv[1], jobs=2)"
    script += "; print(open('/proc/self/status').read())"

    def peak(copies):
        path = long_recording(tmp_path / "long.wav", speech_samples, copies)
        status = subprocess.run(
            [sys.executable, "-c", script, path], capture_output=True, text=True, check=True
        )
        return int(status.stdout.partition("VmHWM:")[2].split()[0]) / 1024

    short, long = peak(11), peak(110)
    print(f"Peak memory: {short:.0f} MB for 3 minutes, {long:.0f} MB for 30")
    assert long < min(500, 1.25 * short)
