"""Run by test_cluster.py, beside the cluster that scripts/loopback_cluster.py starts."""

import itertools
import os
import signal
import socket
import subprocess
import time

import psutil
import pytest
from support import BHAVA, write_audio

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray must not be given a real network"

from bhava.errors import BhavaError  # noqa: E402
from bhava.inference.cluster import cluster_map, ray  # noqa: E402

ADDRESS = "127.0.0.1:6379"


@pytest.fixture(scope="module")
def archive(tmp_path_factory, speech_samples):
    folder = tmp_path_factory.mktemp("archive")
    for number, suffix in zip(range(60), itertools.cycle(["wav", "flac", "wav", "m4a"])):
        write_audio(folder / f"{number:02}.{suffix}", speech_samples[number * 2000 :][:80_000])
    (folder / "30 empty.wav").touch()
    (folder / "31 आवाज़.wav").write_text("not audio")
    return folder


def busy_workers():
    # This process namespace holds nothing but the cluster and these checks.
    return [
        process for process in psutil.process_iter(["name"]) if process.info["name"].startswith("ray::_run")
    ]


def test_results_equal_local_ones_though_a_worker_is_killed(run_cli, archive):
    call = ["predict", archive.name, "missing.wav", "--format", "jsonl", "--labels", "sad,happy,angry"]
    local = run_cli(*call, cwd=archive.parent)
    with subprocess.Popen(
        [*BHAVA, *call, "--ray", ADDRESS], stdout=subprocess.PIPE, encoding="utf-8", cwd=archive.parent
    ) as process:
        lines = [process.stdout.readline() for _ in range(5)]
        while not (workers := busy_workers()):
            assert process.poll() is None, "the run ended before a worker could be killed"
        os.kill(workers[0].pid, signal.SIGKILL)
        lines += process.stdout.readlines()
    assert len(lines) == 63
    assert "".join(lines) == local.stdout
    assert process.returncode == local.returncode == 1


@pytest.mark.parametrize("address", ["127.0.0.1:1", "ray://127.0.0.1:1", "local", "127.0.0.1:port"])
def test_a_wrong_address_is_refused_before_the_output_is_touched(run_cli, speech, tmp_path, address):
    done = run_cli("predict", speech, "--ray", address, "-o", tmp_path / "out.jsonl", timeout=60)
    assert done.returncode == 2
    assert f"No Ray cluster can be joined at {address}" in done.stderr
    assert not list(tmp_path.iterdir())


def test_auto_finds_the_cluster(run_cli, speech):
    assert run_cli("predict", speech, "--ray", "auto").stdout == run_cli("predict", speech).stdout


def test_a_port_that_is_not_rays_is_refused(run_cli, speech):
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = run_cli("predict", speech, "--ray", f"127.0.0.1:{server.getsockname()[1]}", timeout=60)
    assert done.returncode == 2
    assert "No Ray cluster can be joined" in done.stderr


@pytest.fixture(scope="class")
def connection():
    ray.init(ADDRESS, log_to_driver=False)
    yield
    ray.shutdown()


@pytest.mark.usefixtures("connection")
class TestMap:
    def test_keeps_order_uses_both_nodes_and_loads_once_a_worker(self):
        calls = itertools.count(1)  # travels inside `work`, so it starts again with each load

        def work(item):
            time.sleep(0.3 if item % 7 == 0 else 0.05)
            return item, ray.get_runtime_context().get_node_id(), os.getpid(), next(calls)

        items, nodes, pids, counts = zip(*cluster_map(ADDRESS, work, range(40)), strict=True)
        assert items == tuple(range(40))
        assert len(set(nodes)) == 2
        assert counts.count(1) == len(set(pids))
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

    def test_reads_a_bounded_way_ahead(self):
        endless = itertools.count()
        assert list(itertools.islice(cluster_map(ADDRESS, abs, endless), 3)) == [0, 1, 2]
        assert next(endless) <= 3 + 2 * 64

    def test_an_item_that_always_kills_its_worker_costs_only_itself(self):
        def work(item):
            return os._exit(1) if item == 1 else item

        results = list(cluster_map(ADDRESS, work, range(3), lost=lambda item, cause: cause))
        assert results == [0, "The cluster lost this work 4 times (WorkerCrashedError).", 2]

    def test_errors_keep_their_words(self):
        def work(item):
            raise BhavaError("Too few speakers.")

        with pytest.raises(BhavaError, match=r"^Too few speakers\.$"):
            list(cluster_map(ADDRESS, work, [1]))
        with pytest.raises(BhavaError, match="A worker failed: No module named 'absent'"):
            list(cluster_map(ADDRESS, __import__, ["absent"]))
