"""Other rooms, microphones, noises and lines, simulated for a whole batch of 16 kHz audio on its device."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.audio.samples import SPEECH_RATE, Floats

_ROOM = SPEECH_RATE  # samples of a room's response


class Degrader(nn.Module):
    """Draws from torch's global generator. Each effect is applied to its own random part of the batch."""

    noise: Tensor

    def __init__(self, noises: Sequence[Floats] = ()) -> None:
        super().__init__()
        joined = [_unit(torch.from_numpy(noise)) for noise in noises] or [torch.randn(10 * SPEECH_RATE)]
        self.register_buffer("noise", torch.cat(joined), persistent=False)

    def forward(self, clean: Tensor) -> Tensor:
        heard = clean = _unit(clean)
        heard = _sometimes(0.45, _unit(_in_room(heard)), heard)
        heard = _sometimes(0.55, heard + self.background(clean) * _gain(-_uniform(clean, 3, 32)), heard)
        heard = _unit(_through_microphone(heard))
        limit = _uniform(heard, 1.5, 5)
        heard = _sometimes(0.1, limit * torch.tanh(heard / limit), heard)
        heard = _sometimes(0.12, _mu_law(heard), heard)
        return _sometimes(0.85, heard, clean)

    def background(self, speech: Tensor) -> Tensor:
        size, length = speech.shape
        starts = torch.randint(len(self.noise), (size, 1), device=speech.device)
        recorded = self.noise[(starts + torch.arange(length, device=speech.device)) % len(self.noise)]
        babble = sum(
            (speech.roll((step, 3001 * step), (0, 1)).flip(1) for step in range(2, 6)), speech.roll(1, 0)
        )
        noise = _sometimes(0.15, babble, _sometimes(0.3, torch.randn_like(speech), recorded))
        hertz = _hertz(speech)
        tilt = _gain(_uniform(speech, -5, 2) * torch.log2(hertz.clamp(min=60) / 1000))
        return _unit(_filtered(noise, _sometimes(0.6, tilt * _ripple(speech, 5), torch.ones_like(tilt))))


def _in_room(audio: Tensor) -> Tensor:
    """The direct sound, then early echoes and a tail of noise whose high frequencies die first."""
    time = torch.arange(_ROOM, device=audio.device) / SPEECH_RATE
    decay = _uniform(audio, math.log(0.15), math.log(2.0)).exp()  # seconds to fall by 60 dB
    white = torch.randn(len(audio), _ROOM, device=audio.device)
    white = white * (torch.rand_like(white) < 0.01 + (time / _uniform(audio, 0.02, 0.12)) ** 2)
    low = _filtered(white, 1 / (1 + (_hertz(white) / _uniform(audio, 500, 3000)) ** 2))
    tail = low * _gain(-60 * time / decay) + (white - low) * _gain(
        -60 * time / decay / _uniform(audio, 0.3, 1)
    )
    response = functional.normalize(tail, dim=1) * _gain(_uniform(audio, -12, 10))
    response[:, 0] = 1
    size = _fast_size(audio.shape[1] + _ROOM)
    reverberant: Tensor = torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(response, size), size)
    return reverberant[:, : audio.shape[1]]


def _through_microphone(audio: Tensor) -> Tensor:
    hertz = _hertz(audio)
    low_cut = 1 / (1 + (_uniform(audio, 30, 330) / hertz.clamp(min=1)) ** 4)
    edge = _sometimes(0.6, _uniform(audio, 3400, 4100), _uniform(audio, 4100, 7900))
    high_cut = torch.sigmoid((edge - hertz) / _uniform(audio, 15, 150))
    flat = torch.ones_like(low_cut)
    response = _sometimes(0.7, _ripple(audio, 4), flat) * _sometimes(0.35, low_cut, flat)
    return _filtered(audio, response * _sometimes(0.3, high_cut, flat))


def _mu_law(audio: Tensor) -> Tensor:
    scale = _uniform(audio, 0.005, 0.15)
    coded = (torch.log1p(255 * scale * audio.abs()) / math.log(256) * 127).round() / 127
    return audio.sign() * torch.expm1(coded * math.log(256)) / 255 / scale


def _ripple(audio: Tensor, decibels: float) -> Tensor:
    """A smooth random frequency response."""
    place = torch.log1p(_hertz(audio) / 200) / math.log1p(40)
    orders = torch.arange(1, 9, device=audio.device)
    weights = torch.randn(len(audio), len(orders), device=audio.device) * decibels / orders.sqrt() / 1.2
    return _gain(weights @ torch.cos(math.pi * orders[:, None] * place))


def _filtered(audio: Tensor, response: Tensor) -> Tensor:
    size = _fast_size(audio.shape[1])
    filtered: Tensor = torch.fft.irfft(torch.fft.rfft(audio, size) * response, size)
    return filtered[:, : audio.shape[1]]


def _fast_size(length: int) -> int:
    return -(-length // 8192) * 8192  # few sizes, so that FFT plans are reused


def _hertz(audio: Tensor) -> Tensor:
    hertz: Tensor = torch.fft.rfftfreq(_fast_size(audio.shape[1]), 1 / SPEECH_RATE, device=audio.device)
    return hertz


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(batch), 1, device=batch.device).uniform_(low, high)


def _sometimes(chance: float, changed: Tensor, unchanged: Tensor) -> Tensor:
    return torch.where(_uniform(changed, 0, 1) < chance, changed, unchanged)


def _gain(decibels: Tensor) -> Tensor:
    return torch.exp(decibels * (math.log(10) / 20))


def _unit(audio: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(audio, dim=-1, keepdim=True, correction=0)
    return (audio - mean) / deviation.clamp(min=1e-12)
