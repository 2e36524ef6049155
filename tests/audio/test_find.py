import os
from pathlib import Path

from bhava.audio.find import find_recordings


def test_recordings_are_found_in_order_and_clutter_is_not(tmp_path):
    wanted = ["a.WAV", "b/c.m4a", "b/d.wav/e.mp3", "f.flac"]
    for name in [*wanted, "._a.WAV", ".git/g.wav", "__MACOSX/a.wav", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe.wav")
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "gone.wav").symlink_to("nowhere")
    found = [Path(path).relative_to(tmp_path).as_posix() for path in find_recordings(tmp_path)]
    assert found == [*wanted, "gone.wav"]
