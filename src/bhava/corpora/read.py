"""One dataset from any mix of known corpora, label-named folders and manifests."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from bhava.audio.find import find_recordings, has_audio_suffix
from bhava.corpora.dataset import KNOWN_SOURCES, Clip, Dataset, some
from bhava.corpora.folders import read_folder
from bhava.corpora.known import CORPORA
from bhava.corpora.manifest import read_manifest
from bhava.errors import BhavaError, Notice
from bhava.files import storable
from bhava.inference.folder import Credit
from bhava.labels import canonical

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx", "manifest.jsonl")
_LOSSLESS = (".wav", ".flac")


def read_dataset(sources: Sequence[str | Path], label: str | None = None) -> Dataset:
    """Opens no audio. `label` is given to the clips of an unlabelled manifest or a plain folder."""
    assumed = None if label is None else canonical(label)
    if not sources or assumed == "":
        raise BhavaError("Name at least one folder or manifest, and no empty label.")
    parts: dict[str, Dataset] = {}
    for path in {os.path.realpath(source): Path(source) for source in sources}.values():
        name = _source_name(path, parts)
        parts[name] = _read_source(path, name, assumed)
    clips, copies = _one_of_each_take([clip for part in parts.values() for clip in part.clips])
    warnings = [warning for part in parts.values() for warning in part.warnings]
    credits = [
        CORPORA[source].credit if source in CORPORA else Credit(name=source)
        for source in dict.fromkeys(clip.source for clip in clips)
    ]
    return Dataset(clips, credits, warnings + copies + _shared_speakers(clips))


def manifest_in(folder: Path) -> Path | None:
    """The manifest that speaks for a folder, if it holds one."""
    return next((folder / name for name in _MANIFESTS if (folder / name).is_file()), None)


def _source_name(path: Path, taken: Collection[str]) -> str:
    """A short name for tables and model folders, which should not carry the machine's paths."""
    real = path.resolve()
    name = storable(real.parent.name if real.name.lower() in _MANIFESTS else real.name)
    unique, copy = name, 1
    while unique in taken or unique in KNOWN_SOURCES:  # a folder of one's own may be called "hindi"
        copy += 1
        unique = f"{name}-{copy}"
    return unique


def _read_source(path: Path, name: str, assumed: str | None) -> Dataset:
    if not path.exists():
        raise BhavaError(f"There is no folder or manifest at {path}.")
    if not path.is_dir():
        if has_audio_suffix(path):
            raise BhavaError(f"{path} is one recording. Give a folder of labelled clips, or a manifest.")
        return read_manifest(path, name, assumed)
    files = [Path(found) for found in find_recordings(path)]
    if manifest := manifest_in(path):
        return _with_unlisted(read_manifest(manifest, name, assumed), manifest, files)
    if not files or files == [path]:
        raise BhavaError(f"{path} holds no audio or video files that can be listed, and no manifest.csv.")
    return read_folder(path, files, name, assumed)


def _with_unlisted(dataset: Dataset, manifest: Path, files: Sequence[Path]) -> Dataset:
    listed = {os.path.abspath(clip.path) for clip in dataset.clips}  # noqa: PTH100 (links are not followed)
    if unlisted := [path for path in files if os.path.abspath(path) not in listed]:  # noqa: PTH100
        message = (
            f"{len(unlisted):,} file(s) have no row in {manifest} and are left out: {some(unlisted, 3)}."
        )
        dataset.warnings.append(Notice("files_left_out", message))
    return dataset


def _one_of_each_take(clips: Sequence[Clip]) -> tuple[list[Clip], list[Notice]]:
    """Downloads often hold a corpus twice, or in several formats. Keep the best copy of each take."""
    takes: dict[object, list[Clip]] = defaultdict(list)
    for index, clip in enumerate(clips):
        corpus = CORPORA.get(clip.source)
        takes[(clip.source, clip.label, corpus.take(clip)) if corpus else index].append(clip)
    kept = [min(copies, key=lambda c: c.path.suffix.lower() not in _LOSSLESS) for copies in takes.values()]
    if len(kept) == len(clips):
        return kept, []
    example = next(copies for copies in takes.values() if len(copies) > 1)
    message = (
        f"{len(clips) - len(kept):,} file(s) are duplicates, by name, of other takes of their corpus and are "
        f"left out. For example, {example[0].path} and {example[1].path} count once."
    )
    return kept, [Notice("repeated_takes", message)]


def _shared_speakers(clips: Sequence[Clip]) -> list[Notice]:
    sources = defaultdict(set)
    for clip in clips:
        if clip.speaker is not None:
            sources[clip.person].add(clip.source)
    if not (shared := [person for person, found in sources.items() if len(found) > 1]):
        return []
    message = (
        f"{len(shared):,} speaker id(s) occur in several sources and count as one person each: "
        f"{some(shared)}. If they are different people, give them different ids."
    )
    return [Notice("shared_speakers", message)]
