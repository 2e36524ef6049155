"""Take the README's picture of a report, from four sentences by one EMO-DB speaker.

    python scripts/make_report_picture.py EMODB_FOLDER docs/images/report.png

It needs Playwright and a Chromium on PATH.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import bhava
from bhava.audio.decode import read_samples
from bhava.reports.explanation import explanation_html

CLIPS = "08a01Na", "08b01Wa", "08a04Nc", "08a02Fe"
PAUSE = np.zeros(8_000, np.float32)


def report(folder: Path) -> str:
    clips = (read_samples(next(folder.rglob(f"{name}.*"))) for name in CLIPS)
    samples = np.concatenate([PAUSE, *(part for clip in clips for part in (clip, PAUSE))])
    explanation = bhava.load().explain(samples, sample_rate=16_000, label="angry")
    return explanation_html(replace(explanation, result=replace(explanation.result, file="call.wav")))


def main(folder: Path, target: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1000, "height": 800})
        page.set_content(report(folder))
        page.wait_for_function("document.querySelector('audio').readyState == 4")
        page.wait_for_timeout(500)  # the player fades in
        bottom = page.locator(".card").first.evaluate("card => card.getBoundingClientRect().bottom")
        page.screenshot(
            path=target, clip={"x": 0, "y": 8, "width": 1000, "height": bottom + 4}, full_page=True
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
