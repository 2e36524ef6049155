import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest

from bhava.corpora.dataset import Clip
from bhava.corpora.splits import make_split
from bhava.errors import BhavaError
from bhava.evaluation.scorecard import Evaluation, score
from bhava.reports import plots
from bhava.reports.evaluation import evaluation_html, predictions_csv, print_evaluation

LABELS = ["sad", "angry", "happy"]
SCORES = [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [np.nan] * 3, [0.05, 0.9, 0.05]]
CLIPS = [
    Clip(Path(f"{at}.wav"), label, speaker, columns={"sex": sex})
    for at, (label, speaker, sex) in enumerate(
        [("sad", "1", "F"), ("sad", "01", "f"), ("sad", "2", "m"), ("angry", "2", "m")]
    )
]


def test_every_figure_by_hand():
    result = score(CLIPS, LABELS, SCORES, model="m")
    assert (result.clips, result.speakers, result.no_speech, result.resampled) == (4, 2, 1, "speakers")
    assert (result.accuracy, result.uar, result.macro_precision) == pytest.approx((1 / 2, 2 / 3, 3 / 4))
    assert result.macro_f1 == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert result.auc == pytest.approx((2 / 3 + 1) / 2)
    assert result.calibration_error == pytest.approx((0.2 + 0.6 + 0.1) / 3)
    assert result.confusion == [[1, 1, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert {(each.coverage, each.accuracy) for each in result.coverage} == {
        (0.75, 2 / 3),
        (0.5, 1),
        (0.25, 1),
    }
    assert [(each.value, each.clips, each.uar) for each in result.slices["sex"]] == [
        ("F", 2, 0.5),
        ("m", 2, 0.5),
    ]
    assert [each.value for each in result.slices["speaker"]] == ["1", "2"]
    assert [each.predicted for each in result.predictions] == ["sad", "angry", None, "angry"]
    assert msgspec.json.decode(msgspec.json.encode(result), type=Evaluation) == result


def test_nothing_but_silence_still_gives_every_report(capsys):
    result = score(CLIPS[:1], LABELS, [SCORES[2]], model="m")
    assert (result.accuracy, result.auc, result.calibration_error) == (0, None, None)
    print_evaluation(result)
    for text in (capsys.readouterr().out, evaluation_html(result)):
        assert "1 with no speech found" in text


def test_a_label_without_scores_is_refused():
    with pytest.raises(BhavaError, match="bored"):
        score([Clip(Path("a"), "bored")], LABELS, SCORES[:1], model="m")


def test_ids_and_free_text_are_not_sliced_by():
    clips = [Clip(Path("a"), "sad", columns={"id": str(at), "room": str(at % 3)}) for at in range(30)]
    result = score(clips, LABELS, SCORES[:1] * 30, model="m")
    assert (list(result.slices), result.unsliced, result.resampled) == (["room"], ["id"], "clips")


@pytest.mark.parametrize(("protocol", "marked"), [("clip-80-20", True), ("speaker-folds", False)])
def test_a_split_by_clip_is_marked_wherever_it_appears(protocol, marked, capsys):
    result = score(CLIPS, LABELS, SCORES, model="m", protocol=protocol)
    print_evaluation(result)
    assert result.split_by_clip == marked
    for text in (capsys.readouterr().out, evaluation_html(result), predictions_csv(result)):
        assert ("by clip" in text) == marked


@pytest.mark.parametrize(("protocol", "low", "high"), [("speaker-folds", 0.3, 0.7), ("clip-folds", 0.99, 1)])
def test_labels_that_depend_only_on_the_speaker_stay_at_chance(protocol, low, high):
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(100), 6)
    voices = random.normal(size=(100, 8))[speakers] + random.normal(0, 0.01, (600, 8))
    clips = [Clip(Path(str(at)), LABELS[speaker % 2], str(speaker)) for at, speaker in enumerate(speakers)]
    scores = np.zeros((600, 2))
    for fold in make_split(clips, [str(clip.path) for clip in clips], protocol).folds:
        nearest = np.linalg.norm(voices[fold.test, None] - voices[fold.train], axis=2).argmin(axis=1)
        scores[fold.test, speakers[fold.train][nearest] % 2] = 1
    assert low <= score(clips, LABELS[:2], scores, model="nearest").uar <= high


def test_users_text_stays_text(capsys):
    text = "=<script>[/x]\x1b"
    clips = [Clip(Path(text), text, text + str(at), columns={text: text + str(at)}) for at in range(2)]
    result = score(clips, [text, "sad"], [[0.6, 0.4]] * 2, model=text)
    print_evaluation(result)
    shown = capsys.readouterr().out
    assert "[/x]\\x1b" in shown
    assert "\x1b" not in shown
    assert "<script" not in evaluation_html(result)
    assert not any(
        cell.startswith("=") for row in csv.reader(io.StringIO(predictions_csv(result))) for cell in row
    )


def shapes(svg, tag):
    return [
        shape.attrib for shape in ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}")
    ]


def test_bars_are_as_long_as_their_values():
    chart = plots.bar_chart([plots.Bar("a & b", 0.25, (0.2, 0.3), mark=0.4), plots.Bar("c", 1)], plots.Axis())
    short, long = (float(bar["width"]) for bar in shapes(chart, "rect"))
    assert long == pytest.approx(4 * short, abs=0.3)


def test_a_log_axis_spaces_decades_evenly_and_skips_what_is_not_a_number():
    points = {"a": (10, 0.5), "b": (100, 0.5), "c": (1000, 0.5), "d": (np.nan, 0.5)}
    dots = shapes(plots.scatter(points, plots.Axis(log=True), plots.Axis()), "circle")
    a, b, c = (float(dot["cx"]) for dot in dots[:6:2])  # each point is followed by its key
    assert c - b == pytest.approx(b - a)
    assert c > a
    assert len(dots) == 7
