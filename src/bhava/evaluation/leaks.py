"""Whether a model has already heard the clips, or the people, that it is tested on."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bhava.corpora.dataset import KNOWN_SOURCES, Clip, some, speaker_hash, speaker_names
from bhava.corpora.known import recognise
from bhava.errors import BhavaError, Notice
from bhava.inference.folder import Training


def speaker_hashes(clips: Sequence[Clip]) -> list[str]:
    """What a model folder records of its training speakers."""
    return sorted(filter(None, set(map(speaker_hash, [*clips, *_by_file_name(clips).values()]))))


def leaks(training: Training, clips: Sequence[Clip], fingerprints: Sequence[str]) -> list[Notice]:
    audio, people = set(training.audio), set(training.speakers)
    heard = sum(each in audio for each in fingerprints)
    named = _by_file_name(clips) if people else {}
    met = {
        name or str(named[clip.path].person)
        for clip, name in zip(clips, speaker_names(clips), strict=True)
        if speaker_hash(clip) in people or speaker_hash(named.get(clip.path, clip)) in people
    }
    seen = [f"{heard:,} of these {len(clips):,} clips"] * bool(heard)
    seen += [f"{len(met):,} of these speakers, going by their ids ({some(sorted(met))})"] * bool(met)
    notices = []
    if seen:
        message = f"The model was trained on {' and '.join(seen)}. The score will not hold for new speakers."
        notices.append(Notice("seen_in_training", message))
    if unnamed := sum(clip.speaker is None for clip in clips):
        message = (
            f"{unnamed:,} clip(s) have no speaker. The model may have heard their speakers in training, "
            "so the score may be optimistic and its intervals too narrow."
        )
        notices.append(Notice("optimistic_score", message))
    elif training.audio and not people:
        message = (
            "The model's training data named no speakers. If these are among them, the score is optimistic."
        )
        notices.append(Notice("optimistic_score", message))
    return notices


def _by_file_name(clips: Sequence[Clip]) -> dict[Path, Clip]:
    """A manifest that lists a known corpus's files may call the speakers anything, but the names tell."""
    with suppress(BhavaError):  # names that could be of either of two corpora prove nothing
        return recognise([clip.path for clip in clips if clip.source not in KNOWN_SOURCES])
    return {}
