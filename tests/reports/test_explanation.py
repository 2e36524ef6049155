import base64
import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from toy_models import RATE, burst, toy_model

from bhava.audio.decode import read_samples
from bhava.inference.explain import Step
from bhava.inference.recognizer import Recognizer
from bhava.reports import explanation_sound
from bhava.reports.colours import palette
from bhava.reports.explanation import explanation_html, explanation_svg
from bhava.reports.explanation_summary import strongest

ATTENTION = [f"attention.{name}" for name in ("time", "gates", "self", "levels")]
ODD = '</script><img src=x onerror="document.title=1"> & \x01\ufffe\udce9 क्रोध'


def toy(samples, *outputs, **settings):
    model = toy_model("frame_logits", *outputs, **settings)
    return Recognizer(model).explain(samples, sample_rate=RATE, whole=True)


@pytest.fixture(scope="module")
def explanation(recognizer, speech):
    return recognizer.explain(speech)


@pytest.fixture(scope="module")
def odd():
    explanation = toy(burst(), *ATTENTION, labels=[ODD.replace("\udce9", ""), "soft", "other"])
    return replace(explanation, result=replace(explanation.result, file=ODD))


def test_the_drawing_has_each_segment_in_its_colour(explanation):
    stretches = ElementTree.fromstring(explanation._repr_svg_()).findall(".//*[@data-start]")
    colours = palette(explanation.result.scores)
    for stretch, segment in zip(stretches, explanation.result.segments, strict=True):
        assert (float(stretch.get("data-start")), float(stretch.get("data-end"))) == (
            segment.start,
            segment.end,
        )
        assert stretch.find(".//*[@fill]").get("fill") == colours[segment.label]


def test_odd_names_stay_text_in_every_file(odd, tmp_path):
    for name in "a.svg", "a.html", "a.json":
        odd.save(tmp_path / name)
    assert "script><img" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert "<img" not in (tmp_path / "a.html").read_text()
    assert json.loads((tmp_path / "a.json").read_bytes())["file"] == ODD


def test_a_report_does_not_give_away_the_folder(explanation, speech):
    report = explanation_html(explanation)
    assert "<h1>speech.wav</h1>" in report and speech.parent.name not in report


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 1, 399, 1700, RATE])
@pytest.mark.parametrize("gain", [0, 1])
def test_the_shortest_recordings_are_drawn(length, gain):
    explanation = toy(gain * burst()[:length], *ATTENTION)
    drawing = ElementTree.fromstring(explanation_svg(explanation))
    assert not any("nan" in path.get("d") for path in drawing.findall(".//*[@d]"))
    assert "Waveform" in explanation_html(explanation)


def test_the_sound_is_drawn_in_few_columns_at_the_right_time(monkeypatch):
    monkeypatch.setattr(explanation_sound, "MAX_COLUMNS", 100)
    peaks = explanation_sound.overview(toy(burst(50, 40, 45)).sound).peaks
    assert len(peaks) == 100 and np.flatnonzero(peaks > 0.5).tolist() == list(range(80, 90))


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_the_embedded_audio_keeps_the_recordings_time(rate):
    url = explanation_sound.audio_url(toy(burst(20, 17, 18), rate=rate).sound)
    samples = read_samples(base64.b64decode(url.removeprefix("data:audio/mpeg;base64,")))
    loud = np.flatnonzero(np.abs(samples) > 0.3) / RATE
    assert (loud[0], loud[-1], len(samples) / RATE) == pytest.approx((17, 18, 20), abs=0.02)


def test_moments_join_neighbouring_steps_of_one_sign(explanation):
    steps = [Step(0, 1, 1), Step(1, 2, 3), Step(2, 3, -2), Step(3, 4, 1), Step(5, 6, 5)]
    explanation = replace(explanation, evidence=steps)
    assert strongest(explanation, 1) == [Step(5, 6, 0.5), Step(0, 2, 0.4), Step(3, 4, 0.1)]
    assert strongest(explanation, -1) == [Step(2, 3, 1)]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Opens a report from a file in Chromium, and fails on an error in it or a request from it."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    troubles = []

    def open_report(explanation, width=1100):
        path = tmp_path_factory.mktemp("report") / "report.html"
        explanation.save(path)
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda sent: sent.url.startswith("http") and troubles.append(sent.url))
        page.goto(path.as_uri())
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield open_report
    assert troubles == []


def played(page):
    """Waits for the player to stop, and gives the stretch that it played."""
    page.wait_for_function("() => player.paused && player.played.length")
    return page.evaluate("() => [player.played.start(0), player.played.end(0)]")


def test_a_click_plays_just_that_stretch(opened, explanation):
    page, segment = opened(explanation), explanation.result.segments[2]
    page.locator(".stretch").nth(2).click()
    assert page.locator(".playing").get_attribute("data-start") == str(segment.start)
    assert played(page) == pytest.approx([segment.start, segment.end], abs=0.3)


def test_the_keyboard_plays_a_stretch(opened, explanation):
    page, segment = opened(explanation), explanation.result.segments[1]
    page.locator(".stretch[tabindex='0']").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert played(page) == pytest.approx([segment.start, segment.end], abs=0.3)


def test_a_phone_needs_no_sideways_scroll_and_zoom_shows_more(opened, explanation, odd):
    for page in opened(odd, 360), opened(explanation, 360):
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    shown = "() => document.querySelectorAll('[data-least][display=inline]').length"
    before = page.wait_for_function(shown).json_value()
    page.get_by_text("Zoom in").click()
    assert page.wait_for_function(f"() => ({shown})() > {before}")
