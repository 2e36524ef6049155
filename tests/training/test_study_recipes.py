"""The sixteen recipes of the three studies."""

import json

import msgspec
import numpy as np
import pytest
import torch
from support import write_audio

import bhava
from bhava.corpora.read import read_dataset
from bhava.errors import BhavaError
from bhava.training.examples import Examples
from bhava.training.family import Task
from bhava.training.models.timnet import Timnet, block
from bhava.training.recipe import load_recipe

PITCHES = {"angry": 290, "happy": 180, "sad": 105}
SMALL = {"front_end": {"speech": "whole"}, "augment": {"pitch": [], "speed": [1.1], "noise_snr": []}}
NETWORK = {
    "front_end": {"window": 12_000},
    "schedule": {"epochs": 12, "batch_size": 8, "learning_rate": 3e-3},
}
TIMNET = {"model": {"levels": 3, "filters": 12}, "schedule": {"betas": [0.9, 0.98]}}
CNN = {"model": {"channels": [4, 8, 8], "dense": 32, "dropout": 0}, "schedule": {"patience": None}}
PRETRAINED = {"model": {"head_rate": 3}, "schedule": {"patience": None, "learning_rate": 2e-3}}
CHANGES = {
    "bilstm-attention": [NETWORK],
    "transformer": [NETWORK],
    "timnet": [NETWORK, TIMNET],
    "timnet-attention": [NETWORK, TIMNET],
    "timnet-wgan": [NETWORK, TIMNET, {"augment": {"wgan": {"steps": 1, "width": 8}}}],
    "twm": [NETWORK, TIMNET, {"augment": {"wgan": {"steps": 1, "width": 8}}}],
    "svm": [],
    "random-forest": [{"model": {"trees": 30}}],
    "gradient-boosting": [{"model": {"estimators": 20}}],
    "cnn": [NETWORK, CNN],
    "cnn-bilstm": [NETWORK, CNN, {"model": {"units": 16}}],
    "cnn-attention": [NETWORK, CNN, {"model": {"units": 16, "head_size": 4}}],
    "wav2vec2": [NETWORK, PRETRAINED, {"front_end": {"window": None}}],
    "hubert": [NETWORK, PRETRAINED, {"front_end": {"window": None}}],
    "vit": [NETWORK, PRETRAINED],
    "swin": [NETWORK, PRETRAINED],
}
LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
SPEECH = {
    "conv_dim": [32, 16], "conv_kernel": [160, 7], "conv_stride": [40, 8],
    "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2, "feat_extract_norm": "layer", **LAYERS,
}  # fmt: skip
TINY = {
    "wav2vec2": SPEECH,
    "hubert": SPEECH | {"do_stable_layer_norm": True},
    "vit": {"image_size": 64, "patch_size": 16, **LAYERS},
    "swin": {"image_size": 64, "embed_dim": 16, "depths": [2, 1], "num_heads": [1, 2], "window_size": 4},
}


@pytest.fixture(scope="module")
def vowels(tmp_path_factory):
    """Three labels told apart by pitch, from four speakers."""
    folder, random, rows = tmp_path_factory.mktemp("vowels"), np.random.default_rng(0), ["path,label,speaker"]
    for take in range(12):
        for label, hertz in PITCHES.items():
            time = np.arange(random.integers(7_000, 8_500)) / 16_000
            buzz = (hertz * random.uniform(0.97, 1.03) * time % 1 - 0.5) * np.sin(
                np.pi * time / time[-1]
            ) ** 2
            write_audio(folder / f"{label}{take}.wav", 0.5 * buzz + random.normal(0, 0.002, len(time)))
            rows.append(f"{label}{take}.wav,{label},{take // 3}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return read_dataset([folder])


@pytest.fixture
def hear_everything(monkeypatch):
    """A buzz is not speech, and these tests are not of the detector."""
    from bhava.features.frontend import FrontEnd

    tracks = FrontEnd.tracks
    monkeypatch.setattr(FrontEnd, "tracks", lambda self, *turns, **_: tracks(self, *turns, whole=True))


def tiny_checkpoint(name, folder):
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    encoder = AutoModel.from_config(AutoConfig.for_model(name, **TINY[name]))
    encoder.save_pretrained(folder)
    return encoder.eval()


def small_recipe(name, folder, *changes):
    from bhava.experiments.studies import changed

    recipe = load_recipe(name)
    if name in TINY:
        tiny_checkpoint(name, folder / "checkpoint")
        changes = {"model": {"checkpoint": str(folder / "checkpoint")}}, *changes
    for change in (SMALL, *CHANGES[name], *changes):
        recipe = changed(recipe, change)
    return recipe


def fit(recipe, dataset, folder, train=None):
    train = np.arange(27) if train is None else train
    return recipe.family.fit(Task(recipe, Examples(dataset, recipe.front_end), train, folder / "work"))


@pytest.mark.parametrize(
    ("name", "change"),
    [(name, {}) for name in CHANGES] + [(name, {"model": {"frozen": 1}}) for name in ("wav2vec2", "swin")],
)
def test_learns_exports_and_scores_the_same_when_loaded(name, change, vowels, tmp_path, hear_everything):
    recipe, test = small_recipe(name, tmp_path, change), np.arange(27, 36)
    fitted = fit(recipe, vowels, tmp_path)
    examples = fitted.task.examples
    features = [recipe.front_end.extract(examples.samples(piece))[None] for piece in test]
    if hasattr(fitted, "network"):
        fitted.network.cached = False
        trained = [fitted.network(torch.from_numpy(one))["logits"].detach().numpy() for one in features]
    else:
        trained = list(map(fitted.decide, features))
    trained = examples.by_clip(test, np.concatenate(trained) / (fitted.temperature or 1))
    assert (trained.argmax(1) == examples.clip_truth[test]).mean() >= 8 / 9

    fitted.model.save(tmp_path / "model")
    recognizer = bhava.load(tmp_path / "model")
    loaded = [list(recognizer.predict(vowels.clips[clip].path).scores.values()) for clip in test]
    np.testing.assert_allclose(loaded, trained, atol=2e-3)
    assert recognizer.explain(vowels.clips[0].path).evidence

    outputs = dict(
        zip(fitted.model.outputs, fitted.model.run(examples.samples(0), fitted.model.outputs), strict=True)
    )
    heard = (recipe.front_end.window or len(examples.samples(0))) / recipe.front_end.rate
    for output, step in fitted.frame_steps.items():
        frames = outputs[output].shape[0 if output == "frame_logits" else -1]
        assert frames * step == pytest.approx(heard, abs=1.5 * step)
    if "frame_logits" in outputs:
        np.testing.assert_allclose(outputs["frame_logits"].sum(0), outputs["logits"], atol=1e-3)


def test_sizes_are_the_papers_and_need_no_download(run_cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    sizes = {
        row["name"]: row["parameters"] for row in json.loads(run_cli("recipes", "--format", "json").stdout)
    }
    assert (sizes["bilstm-attention"], sizes["transformer"], sizes["timnet"]) == (257_453, 140_768, 110_620)
    millions = {
        "cnn": 1.2,
        "cnn-bilstm": 1.8,
        "cnn-attention": 2.1,
        "wav2vec2": 95,
        "hubert": 94,
        "vit": 86,
        "swin": 29,
    }
    assert {name: sizes[name] / 1e6 for name in millions} == pytest.approx(millions, rel=0.06)


def test_timnet_on_static_features_has_its_authors_size(tmp_path):
    from bhava.experiments.studies import changed

    recipe = changed(load_recipe("timnet"), {"front_end": {"features": {"deltas": 0}}})
    assert recipe.family.parameters(recipe, 8) == 104_536


@pytest.mark.parametrize("dilation", [1, 4, 128])
def test_timnet_blocks_are_causal(dilation):
    torch.manual_seed(0)
    gate, frames = block(Timnet(), dilation).eval(), torch.randn(1, 300, 39)
    later = frames.clone()
    later[:, 20] += 1
    moved = (gate(later) != gate(frames))[0].any(1)
    assert moved.nonzero()[:, 0].tolist() == [20, 20 + dilation, 20 + 2 * dilation]


def test_the_shortcuts_of_training_give_the_logits_of_prediction():
    torch.manual_seed(0)
    network, features = (
        Timnet(heads=4).build(load_recipe("twm"), (50, 117), 7).eval(),
        torch.randn(3, 50, 117),
    )
    predicted = network(features)["logits"]
    network.training = True  # but not the dropout or the batch norm
    torch.testing.assert_close(network(features)["logits"], predicted)


def test_the_generator_never_sees_a_test_clip(vowels, tmp_path, hear_everything):
    """Test features are made NaN, which would spread to all that learnt from them."""
    from bhava.training.storage import Shelf

    recipe = small_recipe("twm", tmp_path, {"augment": {"speed": []}})
    examples = Examples(vowels, recipe.front_end)
    table = examples.features()
    examples.features = lambda _: Shelf(table[row] * (np.nan if row >= 27 else 1) for row in range(36))
    fitted = recipe.family.fit(Task(recipe, examples, np.arange(27), tmp_path))
    assert all(weights.isfinite().all() for weights in fitted.network.parameters())
    assert fitted.figures["generated_accuracy"] > 0.9
    assert fitted.figures["generated_closest"] > 0.3
    with pytest.raises(ValueError, match=r"diverged|NaN"):
        recipe.family.fit(Task(recipe, examples, np.arange(28), tmp_path / "leak"))


@pytest.mark.parametrize("name", ["svm", "random-forest", "gradient-boosting"])
def test_a_label_that_a_fold_lacks_is_never_answered(name, vowels, tmp_path, hear_everything):
    without_happy = np.array([at for at in range(27) if vowels.clips[at].label != "happy"])
    scores = fit(small_recipe(name, tmp_path), vowels, tmp_path, without_happy).probabilities(
        np.arange(27, 30)
    )
    assert scores[:, 1].max() < 1e-6
    assert scores[[0, 2]].argmax(1).tolist() == [0, 2]


@pytest.mark.parametrize("name", TINY)
def test_an_encoder_in_parts_is_the_checkpoints_own(name, vowels, tmp_path, hear_everything):
    recipe = small_recipe(name, tmp_path)
    task = Task(recipe, Examples(vowels, recipe.front_end), np.arange(27), tmp_path)
    network, own = recipe.family.start(task, task.train).eval(), tiny_checkpoint(name, tmp_path / "again")
    features = torch.from_numpy(recipe.front_end.extract(task.examples.samples(0)))[None]
    if name in ("vit", "swin"):
        given = network.lower[0][0](features)
    else:
        given = torch.nn.functional.pad((features[..., 0] - features.mean()) / features.std(), (200, 200))
    expected = network.upper[-1][1](own(given).last_hidden_state).mean(1)
    torch.testing.assert_close(network(features)["logits"], expected, atol=1e-3, rtol=0)


def test_a_checkpoint_that_is_absent_or_of_another_kind_is_refused(vowels, tmp_path, hear_everything):
    tiny_checkpoint("vit", tmp_path / "vit")
    for checkpoint, cause in ((tmp_path / "vit", "is a vit model"), (tmp_path / "no", "could not be loaded")):
        with pytest.raises(BhavaError, match=cause):
            fit(
                small_recipe("hubert", tmp_path, {"model": {"checkpoint": str(checkpoint)}}), vowels, tmp_path
            )


@pytest.mark.parametrize(
    ("name", "part", "value", "cause"),
    [
        ("svm", "augment", {"wgan": {}}, "generated features"),
        ("wav2vec2", "augment", {"wgan": {}}, "fixed `window`"),
        ("svm", "front_end", {"features": {"kind": "mfcc"}}, "`acoustic`"),
        ("cnn", "front_end", {"features": {"kind": "waveform"}}, "`mfcc` or `log-mel`"),
        ("bilstm-attention", "front_end", {"features": {"kind": "mfcc"}}, "fixed `window`"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(name, part, value, cause):
    recipe = load_recipe(name)
    recipe = msgspec.convert(msgspec.to_builtins(recipe) | {part: value}, type(recipe))
    with pytest.raises(BhavaError, match=cause):
        recipe.family.check(recipe)
