"""The page in a real browser, whose microphone plays the speech sample."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import encode_audio

from bhava import Voice

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser(speech):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={speech}"]
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        flags = [*QUIET, "--disable-sync", "--no-first-run", *microphone]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, client):
    """Opens the page. Afterwards, it must have had no script error and asked nothing of another host."""
    faults, contexts = [], []

    def visit(server=client, permissions=("microphone",), **settings):
        home = f"127.0.0.1:{server.port}/"
        contexts.append(browser.new_context(permissions=list(permissions), **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: home in request.url or faults.append(request.url))
        page.goto(f"http://{home}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value.suggested_filename, Path(started.value.path()).read_bytes()


def test_an_upload_is_shown_played_and_downloaded(visit, client, clip):
    page, record = visit(), client.upload("/v1/predict", clip).json()
    choose(page, "Choose files", {"call.wav": clip})
    expect(page.locator(".verdict .label")).to_have_text(record["label"])
    expect(page.locator(".meters li")).to_have_count(len(record["scores"]))
    expect(page.locator(".stretch")).to_have_count(len(record["segments"]))
    expect(page.locator(".measures")).to_contain_text("Pitch level")

    last, audio = record["segments"][-1], page.locator("audio")
    page.locator(".stretch").last.click()
    assert last["start"] - 0.01 <= audio.evaluate("audio => audio.currentTime") < last["end"]
    expect(audio).to_have_js_property("paused", True)
    assert audio.evaluate("audio => audio.currentTime") == pytest.approx(last["end"], abs=0.5)

    for title, name in {"CSV": "call.csv", "WebVTT": "call.vtt", "TextGrid": "call.TextGrid"}.items():
        expected = client.upload("/v1/predict", clip, format=name.partition(".")[2]).content
        assert download(page, f"Download {title}") == (name, expected)


def test_dropped_files_each_get_a_card_and_names_stay_text(visit, clip):
    page, name = visit(viewport={"width": 340, "height": 700}), "<img src=x onerror=alert(1)>" + "w" * 80
    files = {
        f"{name}.wav": clip[:90_000],
        "notes.mp3": b"not audio",
        "quiet.wav": encode_audio(np.zeros(9_000)),
    }
    dropped = page.evaluate_handle(
        """files => {
            const dropped = new DataTransfer();
            for (const [name, bytes] of files) dropped.items.add(new File([new Uint8Array(bytes)], name));
            return dropped;
        }""",
        [[name, list(data)] for name, data in files.items()],
    )
    expect(page.locator("#choose")).to_be_enabled()
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    cards = page.locator(".result")
    expect(cards.locator(".name")).to_have_text(list(files))
    expect(cards.nth(0).locator(".verdict")).to_be_visible()
    expect(cards.nth(1).get_by_role("alert")).to_contain_text("not audio in a known format")
    expect(cards.nth(2).locator(".state")).to_contain_text("No speech found")
    assert cards.nth(2).locator(".meters").count() == cards.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_options_are_sent_and_low_confidence_looks_it(visit, client):
    page, noise = visit(), encode_audio(np.random.default_rng(0).normal(0, 0.1, 16_000))
    page.get_by_text("Options", exact=False).first.click()
    page.get_by_label("neutral").uncheck()
    page.get_by_label("Score all of the audio").check()
    page.get_by_label("uncertain").fill("0.95")
    choose(page, "Choose files", {"call.wav": noise})
    record = json.loads(download(page, "Download JSON")[1])
    assert (
        record
        == client.upload(
            "/v1/predict", noise, whole=True, min_confidence=0.95, labels=",".join(record["scores"])
        ).json()
    )
    assert "neutral" not in record["scores"]
    expect(page.locator(".verdict .label")).to_have_text("uncertain")
    expect(page.locator(".verdict .detail")).to_contain_text("Low confidence")


def test_the_keyboard_reaches_upload_and_playback(visit, clip):
    page = visit()
    expect(page.locator("#choose")).to_be_enabled()

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    with page.expect_file_chooser() as chooser:
        tab_to("#choose")
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "call.wav", "mimeType": "", "buffer": clip})
    page.locator(".stretch").first.wait_for()
    tab_to(".stretch")
    page.keyboard.press("Enter")
    expect(page.locator("audio")).to_have_js_property("paused", False)


def test_a_voice_is_enrolled_used_saved_and_forgotten(visit, client, clip, speech, voice):
    page = visit()
    page.locator("#voice summary").click()
    choose(page, "Open a voice file", {"call.wav": clip})
    expect(page.locator("#voice-trouble")).to_contain_text("not a voice file")
    choose(page, "Enrol from recordings", {"calm.wav": speech.read_bytes()})
    assert Voice.from_bytes(download(page, "Save the voice file")[1]) == voice
    choose(page, "Choose files", {"call.wav": clip})
    expected = client.upload("/v1/predict", clip, voice=voice.to_bytes()).json()
    assert json.loads(download(page, "Download JSON")[1]) == expected
    page.get_by_role("button", name="Forget the voice").click()
    expect(page.locator("#voice-state")).to_have_text("none enrolled")


def test_recording_behind_a_token_gives_a_live_reading_and_then_a_result(visit, serve, recognizer):
    page = visit(serve(token="s3cret/+ä"))
    for token in ("wrong", "s3cret/+ä"):
        page.get_by_role("textbox", name="Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#token-note")).to_contain_text("not accepted")
    page.get_by_role("button", name="Record", exact=True).click()
    expect(page.locator("#live .detail")).to_contain_text("so far")
    assert page.locator("#live .label").inner_text() in recognizer.labels
    page.get_by_role("button", name="Stop").click()
    record = json.loads(download(page, "Download JSON")[1])
    assert (
        record["segments"] == recognizer.predict(download(page, "Recording")[1]).to_dict()["segments"] != []
    )


def test_a_refused_microphone_is_explained(visit):
    page = visit(permissions=())
    page.get_by_role("button", name="Record", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("did not allow the microphone")
