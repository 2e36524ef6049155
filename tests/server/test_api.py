import json
import re

import numpy as np
import pytest
from support import encode_audio

from bhava.inference.pipeline import Pipeline

RTTM = "SPEAKER call 1 0.5 3 <NA> <NA> Zoë <NA> <NA>\nSPEAKER call 1 3.6 3 <NA> <NA> bo <NA> <NA>\n"


def problem(response, status, code, cause):
    body = response.json()
    assert (response.status_code, body["status"], body["code"]) == (status, "error", code), body
    assert set(body) == {"status", "code", "error"}
    assert cause in body["error"]


@pytest.fixture
def folder(tmp_path, clip, voice):
    (tmp_path / "call.wav").write_bytes(clip)
    (tmp_path / "turns").write_text(RTTM, encoding="utf-16")
    voice.save(tmp_path / "voice")
    return tmp_path


@pytest.mark.parametrize("form", ["jsonl", "csv", "vtt", "textgrid", "audacity", "table"])
def test_each_format_equals_the_command_line(client, run_cli, folder, clip, form):
    printed = run_cli("predict", "call.wav", "--format", form, cwd=folder).stdout
    assert client.upload("/v1/predict", clip, format=form).text == printed != ""


def test_every_option_equals_the_command_line(client, run_cli, folder, clip):
    flags = (
        "--labels angry,sad,neutral --min-confidence 0.9 --per-channel --whole --voice voice --turns turns"
    )
    printed = run_cli("predict", "call.wav", "--format", "jsonl", *flags.split(), cwd=folder).stdout
    files = {name: (folder / name).read_bytes() for name in ("voice", "turns")}
    options = {"labels": "angry,sad,neutral", "min_confidence": 0.9, "per_channel": True, "whole": True}
    response = client.upload("/v1/predict", clip, **options, **files)
    assert response.headers["content-type"] == "application/json"
    assert response.json() == json.loads(printed)
    assert set(response.json()["speakers"]) == {"Zoë", "bo"}


def test_explain_equals_the_command_line(client, run_cli, folder, clip, voice):
    flags = "--format", "json", "--label", "sad", "--voice", "voice"
    printed = run_cli("explain", "call.wav", *flags, cwd=folder).stdout
    answer = client.upload("/v1/explain", clip, label="sad", voice=voice.to_bytes()).json()
    assert answer == json.loads(printed)
    assert answer["evidence"]


@pytest.mark.parametrize(("form", "media_type"), [("html", "text/html"), ("svg", "image/svg+xml")])
def test_explain_draws(client, clip, form, media_type):
    response = client.upload("/v1/explain", clip, name="<i>.wav", format=form)
    assert response.headers["content-type"].startswith(media_type)
    assert "<svg" in response.text
    assert "<i>.wav" not in response.text


def test_enroll_takes_several_files_and_warns(client, recognizer, clip):
    silence = encode_audio(np.zeros(16_000))
    files = [
        ("file", (name, audio)) for name, audio in [("a.wav", clip), ("शांत.wav", silence), ("b.wav", clip)]
    ]
    response = client.post("/v1/enroll?neutral=true", files=files)
    assert response.content == recognizer.enroll([clip, clip], neutral=True).to_bytes()
    (warning,) = json.loads(response.headers["bhava-warnings"])
    assert warning["code"] == "no_speech"
    assert "शांत.wav" in warning["message"]
    problem(client.upload("/v1/enroll", clip), 422, "bad_option", "Too little speech")


def test_no_speech_is_not_a_failure(client):
    response = client.upload("/v1/predict", encode_audio(np.zeros(16_000)), name="नमस्ते 1.wav")
    record = response.json()
    assert (response.status_code, record["status"], record["file"]) == (200, "no_speech", "नमस्ते 1.wav")


def test_a_large_m4a_with_its_index_at_the_end_is_read(client, speech_samples):
    audio = encode_audio(speech_samples[:60_000], kind="m4a") + b"\0\x20\0\0free" + bytes(0x200000 - 8)
    assert client.upload("/v1/predict", audio).json()["status"] == "ok"


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain", "/v1/enroll"])
@pytest.mark.parametrize(
    ("audio", "cause"), [(b"", "empty"), (b"words" * 99, "not audio")], ids=["0", "text"]
)
def test_a_bad_file_names_its_cause(client, route, audio, cause):
    problem(client.upload(route, audio), 422, "bad_audio", cause)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("min-confidence=0.5", "no option `min-confidence`"),
        ("min_confidence=nan", "`min_confidence`"),
        ("labels=angry,hungry", "no label 'hungry'"),
        ("labels=angry&labels=sad", "more than once"),
        ("format=pdf", "`format`"),
        ("whole=perhaps", "`whole`"),
    ],
)
def test_a_bad_option_is_refused(client, clip, query, cause):
    problem(client.post(f"/v1/predict?{query}", files={"file": clip}), 422, "bad_option", cause)


@pytest.mark.parametrize("route", ["/v1/predict", "/v1/explain", "/v1/enroll"])
def test_an_option_in_the_form_is_refused(client, clip, route):
    response = client.post(route, files={"file": clip}, data={"whole": "true"})
    problem(response, 422, "bad_option", "Options go in the URL")


@pytest.mark.parametrize("content", [b"", b"{}", b'{"x":' + b"[" * 100_000], ids=["0", "other", "deep"])
def test_a_damaged_voice_file_is_refused(client, clip, content):
    problem(client.upload("/v1/predict", clip, voice=content), 422, "bad_option", "")


def test_a_second_file_is_refused(client, clip):
    problem(client.post("/v1/predict", files=[("file", clip)] * 2), 422, "bad_option", "one file a request")


@pytest.mark.parametrize("name", ["voice", "turns"])
def test_a_request_cannot_name_a_path(client, folder, clip, name):
    path = str(folder / name)
    problem(client.post("/v1/predict", params={name: path}, files={"file": clip}), 422, "bad_option", "path")
    problem(
        client.post("/v1/predict", data={name: path}, files={"file": clip}), 422, "bad_option", "multipart"
    )
    assert client.upload("/v1/predict", clip, **{name: path.encode()}).status_code == 422


def test_neither_a_name_nor_a_playlist_opens_a_file(client, folder):
    path = str(folder / "call.wav")
    problem(client.upload("/v1/predict", b"", name=path), 422, "bad_audio", "empty")
    problem(client.post("/v1/predict", data={"file": path}), 422, "bad_option", "multipart")
    problem(client.upload("/v1/predict", f"#EXTM3U\n{path}\n".encode()), 422, "bad_audio", "playlist")


def test_every_failure_has_the_same_body(client, clip):
    problem(client.get("/nowhere"), 404, "not_found", "")
    problem(client.get("/static/nothing.js"), 404, "not_found", "")
    problem(client.get("/v1/predict"), 405, "method_not_allowed", "")
    problem(client.post("/v1/predict", content=clip), 422, "bad_option", "multipart")
    broken = {"content-type": "multipart/form-data; boundary=x"}
    problem(client.post("/v1/predict", content=b"oops", headers=broken), 400, "bad_request", "multipart")


def test_an_unexpected_failure_tells_the_client_nothing(serve, clip, monkeypatch):
    monkeypatch.setattr(Pipeline, "score", lambda *_: {}["secret"])
    response = serve().upload("/v1/predict", clip)
    problem(response, 500, "internal_error", "log")
    assert "secret" not in response.text


def test_the_model_describes_itself(client, recognizer):
    model = client.get("/v1/model").json()
    assert (model["model"], model["labels"]) == (recognizer.model.id, recognizer.labels)
    assert model["limits"]["requests"] == 64


def test_metrics_count_requests_and_audio(serve, clip):
    client = serve()
    client.upload("/v1/predict", clip)
    client.upload("/v1/predict", b"")
    client.get("/a-strangers-path")
    for labels in ('"/v1/predict",status="200"', '"/v1/predict",status="422"', '"other",status="404"'):
        assert client.metric(f"bhava_requests_total{{route={labels}}}") == 1
    assert client.metric('bhava_audio_seconds_total{source="upload"}') == pytest.approx(110_000 / 16_000)


def test_the_reference_covers_the_schema_and_loads_nothing(client):
    page, schema = client.get("/docs").text, client.get("/openapi.json").json()
    assert {"/v1/predict", "/v1/explain", "/v1/enroll", "/v1/model", "/healthz"} < set(schema["paths"])
    assert all(word in page for word in [*schema["paths"], "min_confidence", "turns", "shares"])
    assert not re.search(r"<script|<link|src=", page)
