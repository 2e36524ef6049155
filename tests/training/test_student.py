"""Whisper's encoder, and the recipe of the default model."""

import msgspec
import numpy as np
import pytest
import torch
from support import ROOT

import bhava
from bhava.errors import BhavaError
from bhava.features.frontend import FrontEnd
from bhava.features.kinds import WhisperMel
from bhava.training import whisper
from bhava.training.recipe import load_recipe
from bhava.training.run import train
from bhava.training.student.degrade import Degrader
from bhava.training.student.hearing import Hearing

FRONT_END = FrontEnd(WhisperMel())


def test_the_front_end_equals_whispers_own(speech_samples):
    from transformers import WhisperFeatureExtractor

    samples = speech_samples[16_000:48_000]
    theirs = WhisperFeatureExtractor()(samples, sampling_rate=16_000, padding="longest")["input_features"][0]
    assert np.abs(WhisperMel().compute(samples, 16_000) - theirs.T).max() < 1e-3


def test_the_encoder_equals_whispers_own(tiny_whisper):
    from transformers import WhisperModel

    theirs = WhisperModel.from_pretrained(tiny_whisper).encoder
    theirs.config.max_source_positions, theirs.layer_norm = 100, torch.nn.Identity()
    theirs.embed_positions = torch.nn.Embedding.from_pretrained(theirs.embed_positions.weight[:100])
    mel = torch.randn(2, 200, 80)
    with torch.no_grad():
        ours = whisper.load_encoder(str(tiny_whisper), 2, FRONT_END)(mel)[-1]
        assert torch.allclose(ours, theirs(mel.mT).last_hidden_state, atol=1e-4)


def test_missing_layers_are_an_error_not_random_weights(tiny_whisper):
    with pytest.raises(BhavaError, match="3 encoder layers"):
        whisper.load_encoder(str(tiny_whisper), 3, FRONT_END)


def test_training_hears_as_prediction_does(speech_samples):
    samples = speech_samples[16_000:48_000]
    batch = Hearing(80)(torch.tensor(samples)[None], 50, torch.ones(1))
    assert np.abs(batch[0].numpy() - FRONT_END.extract(samples)).max() < 1e-3


def test_another_pitch_moves_a_tone_to_that_frequency():
    def loudest_band(hertz, pitch):
        tone = torch.sin(2 * torch.pi * hertz * torch.arange(6400) / 16_000)[None]
        return Hearing(80)(tone, 10, torch.tensor([pitch]))[0].mean(0).argmax()

    assert loudest_band(2000, 1.2) == loudest_band(2400, 1.0) != loudest_band(2000, 1.0)


def test_degrading_changes_most_clips_and_keeps_their_timing(speech_samples):
    torch.manual_seed(0)
    clean = torch.tensor(speech_samples[:32_000]).expand(64, -1)
    heard = Degrader()(clean)
    changed = torch.cosine_similarity(heard, clean) < 0.999
    assert heard.isfinite().all() and 0.6 < changed.float().mean() < 0.95
    assert heard[:, 14_000:].std(1).median() > 3 * heard[:, :10_000].std(1).median()  # it opens with silence


def test_the_shipped_model_was_made_by_the_recipe_in_the_repository(recognizer):
    recipe = msgspec.json.decode(msgspec.json.encode(load_recipe(ROOT / "recipes/default.toml")))
    assert recognizer.model.spec.training.recipe == recipe


def test_the_default_recipe_runs_from_data_to_a_model_with_voices(make_clips, tiny_whisper, tmp_path):
    rows = [(hertz, label, take) for take in range(6) for label, hertz in (("angry", 290), ("neutral", 130))]
    corpora = [make_clips(rows, f"{name}.csv", seed) for seed, name in enumerate("ab")]
    ordinary = make_clips([(130, "neutral", f"o{n}") for n in range(16)], seed=2, source="ami")
    recipe = load_recipe(ROOT / "recipes/default.toml")
    checkpoints = {"teacher": str(tiny_whisper), "student": str(tiny_whisper)}
    recipe = msgspec.structs.replace(
        recipe.adjusted(epochs=1),
        model={
            "family": "distilled",
            "ordinary": recipe.model["ordinary"] | {"manifest": str(ordinary)},
            "distillation": recipe.model["distillation"]
            | checkpoints
            | {"teacher_layers": [1, 2], "student_layers": 2},
        },
    )
    train(corpora, recipe, tmp_path / "model", protocol="none")
    recognizer = bhava.load(tmp_path / "model")
    angry, calm = (recognizer.predict(corpora[0].with_name(f"{n}.wav")) for n in (0, 1))
    assert angry.scores["angry"] > calm.scores["angry"] + 0.2
    spec = recognizer.model.spec
    assert len(spec.training.audio) == 40 and spec.voice.neutral and spec.calibration.temperature != 1


def test_the_shipped_model_is_less_sure_the_more_speech_is_drowned(recognizer, speech_samples):
    speech = speech_samples[160_000:208_000]
    noise = np.random.default_rng(0).normal(0, speech.std(), len(speech)).astype(np.float32)
    clear, drowned = (
        recognizer.predict(mixed, sample_rate=16_000, whole=True).confidence
        for mixed in (speech, speech / 100 + noise)
    )
    assert drowned < 0.2 and clear > 0.35
