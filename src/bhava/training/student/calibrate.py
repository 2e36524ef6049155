"""How readily the model names each label, and how sure it may be. All of it is set on held-out speech."""

from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.evaluation.calibration import fit_temperature
from bhava.files import write_whole
from bhava.inference.folder import Baseline, VoiceSupport
from bhava.training import whisper
from bhava.training.devices import accelerator
from bhava.training.student.guide import neutral_offset
from bhava.training.student.material import Material
from bhava.training.student.network import Listener
from bhava.training.student.tune import Tuner

_EVENNESS = 0.5  # 1 would let every emotion claim ordinary speech equally often
_NEUTRAL_LEAD = 1.4  # of neutral over the other logits, at the centre of a person's own calm speech


def favour_neutral(listener: Listener, material: Material, share: float, learnt: Indices) -> Floats:
    """Move the biases until `share` of the held-out ordinary speech is neutral. Returns the emotions' moves.

    An emotion that ordinary speech is often taken for, as "sad" is, gives way more than the others.
    """
    held, head = np.flatnonzero(material.held_out), listener.head
    moves = np.zeros(len(material.labels), np.float32)
    if not len(held):
        return moves
    logits = material.through(lambda mel: head.logits_at(listener(mel)["embedding"]), held)
    emotions = np.setdiff1d(learnt, material.neutral)
    reach = np.quantile(logits[:, emotions] - logits[:, [material.neutral]], 0.95, axis=0)
    moves[emotions] = _EVENNESS * (reach.mean() - reach)
    logits = np.where(np.isin(np.arange(len(moves)), learnt), logits + moves, -np.inf)
    head.bias.data += torch.from_numpy(moves).to(head.bias.device)
    head.bias.data[material.neutral] += neutral_offset(
        logits, material.seconds[held], material.neutral, share
    )
    return moves


def unseen_temperature(tuner: Tuner, neutral_share: float, work: Path) -> float | None:
    """The highest that any corpus needs under a listener tuned without it: a stranger may be as hard."""
    corpora, temperatures = tuner.material.acted, []
    for number, corpus in enumerate(corpora if len(corpora) > 1 else []):
        done = work / f"without-{number}.safetensors"
        if not done.exists():
            _hear_unseen(tuner, corpus, neutral_share, done)
        heard = load_file(done)
        truth, seconds = heard["truth"], heard["seconds"]
        temperatures.append(
            fit_temperature(heard["logits"], truth, seconds / np.bincount(truth, seconds)[truth])
        )
    return max(temperatures, default=None)


def voice_baselines(listener: Listener, neutral: int, moves: Floats) -> VoiceSupport:
    """Where a person's mean embedding is moved to. With their baseline known, neutral needs no favour."""
    head = listener.cpu().head

    def giving(logits: Floats) -> Baseline:
        gap = torch.from_numpy(logits).float() - head.bias
        centre = head.centre + gap @ torch.linalg.pinv(head.weight)
        return Baseline(centre=centre.detach().double().numpy().round(5).tolist())

    calm = _NEUTRAL_LEAD * np.eye(len(moves), dtype=np.float32)[neutral] - moves
    name = whisper.encoder_name(listener.student)
    return VoiceSupport(encoder=name, varied=giving(np.zeros_like(moves)), neutral=giving(calm))


def _hear_unseen(tuner: Tuner, corpus: str, neutral_share: float, done: Path) -> None:
    material = tuner.material
    others = [other for other in material.acted if other != corpus]
    learnt = np.unique(material.truth[np.isin(material.corpus, others)])
    listener = tuner.tune(others, done.with_suffix(".tuning")).to(accelerator().device)
    favour_neutral(listener, material, neutral_share, learnt)
    pieces = np.flatnonzero((material.corpus == corpus) & np.isin(material.truth, learnt))
    logits = material.through(lambda mel: listener(mel)["logits"], pieces)
    logits[:, ~np.isin(np.arange(len(material.labels)), learnt)] = -np.inf
    write_whole(
        done, save({"logits": logits, "truth": material.truth[pieces], "seconds": material.seconds[pieces]})
    )
