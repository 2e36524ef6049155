"""Take the README's picture of the page, from four sentences by one EMO-DB speaker.

    python scripts/make_page_picture.py EMODB_FOLDER docs/images/page.png

It needs Playwright, Pillow and a Chromium on PATH.
"""

import io
import shutil
import sys
import threading
import wave
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import bhava
from bhava.audio.decode import read_samples
from bhava.server.app import create_app
from bhava.server.run import Server, bind

CLIPS = "03a01Nc", "03b01Wa", "03a05Wa", "03b03Wc"
QUIET = "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"


def call(folder: Path) -> bytes:
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        for name in CLIPS:
            samples = np.pad(read_samples(next(folder.rglob(f"{name}.*"))), 6_000)
            file.writeframes((samples * 32_767).astype("<i2").tobytes())
    return out.getvalue()


def main(folder: Path, target: Path) -> None:
    listener = bind("127.0.0.1", 0)
    threading.Thread(target=Server(create_app(bhava.load())).run, args=[[listener]], daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1080, "height": 1048})
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        page.set_input_files("#files", {"name": "call.wav", "mimeType": "audio/wav", "buffer": call(folder)})
        page.wait_for_selector(".stretch")
        page.wait_for_timeout(1000)  # the player fades in
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(target, optimize=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
