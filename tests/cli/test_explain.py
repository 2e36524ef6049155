import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support import write_audio
from toy_models import burst, toy_model


def test_json_from_stdin_is_pythons_record(run_cli, recognizer, speech):
    done = run_cli("explain", "-", "--format", "json", "--label", "Sadness", stdin=speech.read_bytes())
    assert json.loads(done.stdout) == recognizer.explain(speech, label="sad").to_dict() | {"file": "-"}


def test_a_model_folder_gets_a_summary_and_a_drawing(run_cli, tmp_path):
    toy_model("attention.time", "attention.levels").save(tmp_path / "toy")
    audio, drawing = write_audio(tmp_path / "आवाज़ \x1b[1m.wav", burst()), tmp_path / "new" / "drawing.SVG"
    done = run_cli("explain", audio, "--model", tmp_path / "toy", "--whole", "--output", drawing)
    assert done.returncode == 0 and "आवाज़ \\x1b[1m.wav  loud" in done.stdout
    assert "for     0:01.0 to 0:01.6" in done.stdout and "levels: 0.50, 0.30, 0.20" in done.stdout
    assert "found by hiding each step" in "".join(ElementTree.parse(drawing).getroot().itertext())


def test_no_speech_is_no_failure(run_cli, tmp_path):
    audio = write_audio(tmp_path / "silence.wav", np.zeros(16_000))
    done = run_cli("explain", audio, "--output", tmp_path / "report.html")
    assert done.returncode == 0 and "no speech in 0:01.0" in done.stdout
    assert "nothing to explain" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--output", "report.html"], 1, "broken.wav: "),
        (["--output", "report.pdf"], 2, ".html, .svg or .json"),
        (["--output", "report.html", "--label", "smug"], 2, "no label 'smug'"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_earlier_report(run_cli, tmp_path, options, code, message):
    (tmp_path / "broken.wav").write_text("not audio")
    (tmp_path / "report.html").write_text("earlier")
    done = run_cli("explain", "broken.wav", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr
    assert (tmp_path / "report.html").read_text() == "earlier"
