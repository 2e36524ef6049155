import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from support import encode_audio

from bhava.inference.model import Model

QUEUE = "bhava_requests_in_queue"
HEARD = 'bhava_audio_seconds_total{source="upload"}'


def begin(client, audio, *, route="/v1/predict", withhold=0):
    """A connection that has sent all but the last bytes of an upload, and those bytes."""
    request = httpx.Request("POST", client.base_url.join(route), files={"file": audio})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    data = f"POST {route} HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    connection = socket.create_connection(("127.0.0.1", client.port), 60)
    connection.sendall(data[: len(data) - withhold])
    return connection, data[len(data) - withhold :]


def status_of(connection):
    return int(connection.recv(12).split()[1])


@pytest.fixture
def slow_model(monkeypatch):
    """Each piece takes a while without using the processor."""
    run, known = Model.run, {}

    def slow(model, samples, outputs=("logits",), shift=None):
        time.sleep(0.05)
        key = tuple(outputs), len(samples)
        return known.get(key) or known.setdefault(key, run(model, samples, outputs, shift))

    monkeypatch.setattr(Model, "run", slow)


@pytest.fixture(scope="module")
def long_call(speech_samples):
    """Twenty minutes."""
    return encode_audio(np.resize(speech_samples[::2], 1_200 * 8_000), 8_000, codec="pcm_mulaw")


def test_a_large_upload_is_refused_before_it_is_sent(serve):
    client = serve(upload_bytes=10_000)
    connection, _ = begin(client, bytes(50_000), withhold=50_000)
    with connection:
        assert status_of(connection) == 413
    request = httpx.Request("POST", client.base_url, files={"file": bytes(50_000)})
    headers = {"content-type": request.headers["content-type"]}
    without_length = client.post("/v1/predict", content=iter([request.read()]), headers=headers)
    assert (without_length.status_code, without_length.json()["code"]) == (413, "over_limit")


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain", "/v1/enroll"])
@pytest.mark.parametrize("options", [{}, {"live": "1"}], ids=["stated", "unstated"])
def test_a_small_file_of_long_audio_is_refused_unheard(serve, speech_samples, route, options, monkeypatch):
    client, scored = serve(audio_seconds=100), []
    monkeypatch.setattr(Model, "run", lambda *given, **_: scored.append(given))
    samples = np.concatenate([speech_samples[:120_000:2], np.zeros(100 * 8_000)])
    response = client.upload(route, encode_audio(samples, 8_000, "mka", options=options))
    assert (response.status_code, scored) == (413, [])
    assert "100 seconds" in response.json()["error"]


def test_the_duration_limit_covers_all_of_a_requests_files(serve, clip):
    assert serve(audio_seconds=10).post("/v1/enroll", files=[("file", clip)] * 2).status_code == 413


def test_a_stalled_upload_loses_its_place(serve, clip):
    client = serve(idle_seconds=0.3)
    connection, _ = begin(client, clip, withhold=10)
    with connection:
        assert status_of(connection) == 408
    client.wait_for(QUEUE, lambda count: count == 0)


def test_the_queue_holds_64_requests_and_then_answers_503(serve, clip):
    client, blip = serve(), encode_audio(np.zeros(800))
    with ExitStack() as stack:
        waiting = [begin(client, blip, withhold=10) for _ in range(64)]
        for connection, _ in waiting:
            stack.enter_context(connection)
        client.wait_for(QUEUE, lambda count: count == 64)
        refused = client.upload("/v1/predict", clip)
        assert (refused.status_code, refused.json()["code"]) == (503, "busy")
        assert int(refused.headers["retry-after"]) > 0
        assert client.get("/healthz").json() == {"status": "ok"}
        for connection, rest in waiting:
            connection.sendall(rest)
        assert {status_of(connection) for connection, _ in waiting} == {200}
    assert client.upload("/v1/predict", clip).status_code == 200


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain", "/v1/enroll"])
def test_long_uploads_stall_nothing_and_stop_when_their_clients_go(
    serve, slow_model, long_call, clip, route, monkeypatch
):
    monkeypatch.setattr("bhava.server.workers.usable_cores", lambda: 2)
    monkeypatch.setattr("bhava.parallel.usable_cores", lambda: 2)
    client = serve()
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(begin(client, long_call, route=route)[0])
        client.wait_for(QUEUE, lambda count: count == 3)
        assert client.upload("/v1/predict", clip).json()["status"] == "ok"
        assert client.get("/healthz").status_code == 200
        assert client.metric(QUEUE) == 3
    client.wait_for(QUEUE, lambda count: count == 0)
    assert client.metric(HEARD) < 1_200


def test_clients_at_once_get_their_own_answers(client, recognizer, speech_samples):
    clips = [encode_audio(speech_samples[: 30_000 + 2_000 * number]) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda clip: client.upload("/v1/predict", clip).json()["segments"], clips))
    assert answers == [recognizer.predict(clip).to_dict()["segments"] for clip in clips]


def test_sigterm_finishes_what_is_in_flight_and_nothing_is_kept_or_logged(serve_command, clip, pcm, tmp_path):
    process, client = serve_command(TMPDIR=str(tmp_path))
    broken = {"content-type": "multipart/form-data; boundary=x"}
    assert client.post("/v1/predict", content=clip, headers=broken).status_code == 400
    connection, rest = begin(client, clip + bytes(2_000_000), withhold=10)
    with connection, client.connect() as live:
        live.send(pcm[:64_000])
        assert json.loads(live.recv(60))["final"] is False
        client.wait_for(QUEUE, lambda count: count == 1)
        assert not list(tmp_path.iterdir())
        process.send_signal(signal.SIGTERM)
        assert json.loads(live.recv(60))["final"] is True
        assert "stopping" in json.loads(live.recv(60))["error"]
        time.sleep(0.5)
        connection.sendall(rest)
        assert status_of(connection) == 200
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0
    assert not list(tmp_path.iterdir())
