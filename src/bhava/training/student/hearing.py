"""The front end's log-mel for a whole batch on its device, with the voice changed on the way."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.audio.samples import SPEECH_RATE
from bhava.features.frontend import RMS
from bhava.features.spectrum import mel_filters
from bhava.training.student.network import HOPS, LONGEST, STEP


class Hearing(nn.Module):
    """With no change it equals `WhisperMel`, which NumPy cannot compute as fast as a GPU learns."""

    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.register_buffer("filters", torch.tensor(mel_filters(SPEECH_RATE, 400, bands)).T)

    def forward(self, audio: Tensor, frames: int, pitch: Tensor) -> Tensor:
        """Stretches each clip to `frames` of the student, and multiplies its frequencies by its `pitch`."""
        deviation, mean = torch.std_mean(audio, dim=1, keepdim=True, correction=0)
        audio = (audio - mean) * RMS / deviation.clamp(min=1e-12)
        window = torch.hann_window(400, device=audio.device)
        power = torch.stft(audio, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
        # Each clip gets filters of its own, read off the usual ones at the changed frequencies.
        place = (torch.arange(201, device=audio.device) * pitch[:, None]).clamp(max=200)
        below, above = self.filters[place.floor().long()], self.filters[place.ceil().long()]
        logs = (torch.lerp(below, above, place.frac()[..., None]).mT @ power).clamp(min=1e-10).log10()
        logs = torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8)
        return (functional.interpolate(logs, frames * HOPS, mode="nearest-exact").mT + 4) / 4


def other_pitch(audio: Tensor, change: float) -> Tensor:
    """A factor for each clip, up to `change` either way."""
    factors: Tensor = (1 + change) ** torch.empty(len(audio), device=audio.device).uniform_(-1, 1)
    return factors


def other_pace(audio: Tensor, change: float) -> int:
    """A number of frames for the batch, up to `change` from its own."""
    pace: float = (1 + change) ** torch.empty(()).uniform_(-1, 1).item()
    return max(min(round(audio.shape[1] / SPEECH_RATE / STEP * pace), LONGEST), 1)


def excerpt(frames: int, shortest: int, chance: float) -> slice:
    """Now and then only a part is heard, so that what is learnt does not depend on the length."""
    if frames <= shortest or torch.rand(()) > chance:
        return slice(0, frames)
    length = int(torch.randint(shortest, frames, ()))
    start = int(torch.randint(frames - length + 1, ()))
    return slice(start, start + length)


def mel_of(mel: Tensor, frames: slice) -> Tensor:
    return mel[:, frames.start * HOPS : frames.stop * HOPS]
