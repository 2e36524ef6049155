"""A fitted model under noise, and whether its explanations are true."""

import numpy as np

from bhava.audio.channels import mix
from bhava.audio.samples import Floats
from bhava.corpora.audio import map_clips
from bhava.corpora.groups import Indices
from bhava.evaluation.faithfulness import faithfulness
from bhava.evaluation.runs import Probes
from bhava.inference.attention import PREFIX
from bhava.inference.model import Model
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import summarise
from bhava.parallel import ordered_map
from bhava.training.augment import add_noise
from bhava.training.family import Fitted

CLIPS = 48
NOISES = {"clean": None, "20 dB": 20, "10 dB": 10, "0 dB": 0}  # white, by signal-to-noise ratio


def probe(fitted: Fitted, test: Indices) -> Probes:
    """The sample and its noise depend on the fold alone, so every recipe meets the same."""
    pipeline, rate = Pipeline(fitted.model), fitted.task.recipe.front_end.rate
    clips = [fitted.task.examples.clips[at] for at in np.random.default_rng(0).permutation(test)[:CLIPS]]
    sounds = map_clips(lambda _, block: mix(block), clips, rate, description="Reading")

    def accuracy(snr: float | None) -> float:
        random = np.random.default_rng(0)
        heard = (sound if snr is None else add_noise(sound, rate, random, snr=snr) for sound in sounds)
        answers = ordered_map(lambda sound: _answer(pipeline, sound), heard)
        return round(
            sum(answer == clip.label for answer, clip in zip(answers, clips, strict=True)) / len(clips), 4
        )

    step, attention = _attention(fitted.model, sounds)
    return Probes(
        clips=len(clips),
        noise={name: accuracy(snr) for name, snr in NOISES.items()},
        faithfulness=faithfulness(pipeline, sounds),
        attention_step=step,
        attention=attention,
    )


def _answer(pipeline: Pipeline, sound: Floats) -> str | None:
    segments = [pipeline.score(piece) for piece in pipeline.tracks().cut([sound[:, None]])]
    return summarise(segments, 0).label if segments else None


def _attention(model: Model, sounds: list[Floats]) -> tuple[float, dict[str, list[float]]]:
    """What each frame receives, for models whose fixed window of untrimmed audio lines the clips up."""
    front_end, steps = model.spec.front_end, model.spec.frame_steps
    outputs = [output for output in steps if output.startswith(PREFIX)][-1:]
    if not outputs or not front_end.window or front_end.speech != "whole":
        return 0.0, {}
    weights = [model.run(sound, outputs)[0] for sound in sounds if len(sound)]
    profiles = np.array([one.reshape(-1, one.shape[-1]).mean(axis=0) / one.mean() for one in weights], float)
    return steps[outputs[0]], {
        "mean of the clips": profiles.mean(axis=0).round(2).tolist(),
        "one clip": profiles[0].round(2).tolist(),
    }
