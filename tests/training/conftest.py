import json

import numpy as np
import pytest
import torch
from make_sample import Manner, speak
from support import write_audio

PITCHES = {"angry": 290, "neutral": 170, "sad": 105}


def word(hertz, random):
    """A second of synthetic speech at about this pitch."""
    pitch = hertz * random.uniform(0.98, 1.02)
    return speak("h eh l ao uw w iy aa r", Manner((pitch, 1.1 * pitch, 0.9 * pitch)), random.integers(1000))


@pytest.fixture(scope="session")
def make_clips(tmp_path_factory):
    """Writes clips from (pitch, label, speaker) rows, and returns their manifest."""

    def make(rows, name="manifest.csv", seed=0, source="synthetic"):
        folder, random, lines = tmp_path_factory.mktemp("clips"), np.random.default_rng(seed), []
        for number, (hertz, label, speaker) in enumerate(rows):
            write_audio(folder / f"{number}.wav", word(hertz, random))
            lines.append(f"{number}.wav,{label},{speaker},{source}")
        (folder / name).write_text("\n".join(["path,label,speaker,source", *lines]))
        return folder / name

    return make


@pytest.fixture(scope="session")
def words(make_clips):
    """Three labels told apart by pitch, from four speakers."""
    return make_clips(
        [(hertz, label, f"s{take // 3}") for take in range(12) for label, hertz in PITCHES.items()]
    )


@pytest.fixture(scope="session")
def tiny_whisper(tmp_path_factory):
    """A checkpoint as Hugging Face stores them, with random weights."""
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    torch.manual_seed(0)
    sizes = {"d_model": 64, "encoder_layers": 2, "encoder_attention_heads": 1, "encoder_ffn_dim": 256}
    decoder = {"decoder_layers": 1, "decoder_attention_heads": 1, "decoder_ffn_dim": 8}
    folder = tmp_path_factory.mktemp("whisper")
    WhisperForConditionalGeneration(WhisperConfig(**sizes, **decoder, init_std=0.08)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def probe_recipe(tiny_whisper, tmp_path_factory):
    """`fast` on the tiny checkpoint."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(
        '[front_end]\nfeatures = { kind = "whisper-mel" }\n'
        f'[model]\nfamily = "probe"\nlayers = [1, 2]\ncheckpoint = {json.dumps(str(tiny_whisper))}\n'
    )
    return path
