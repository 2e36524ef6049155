"""Running a study's experiments, and drawing whatever results a folder holds of them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from bhava.errors import BhavaError
from bhava.evaluation.runs import Standing, read_run
from bhava.experiments.grid import Data, Trial, plan, read_clips, run_folder
from bhava.experiments.studies import Study, Table
from bhava.files import write_whole
from bhava.progress import say
from bhava.reports.benchmark import SCORES_NOTE, hardware, page, runs_csv
from bhava.reports.reproduction import Section, markdown, study_cards


def study_trials(
    study: Study,
    paths: Sequence[Path],
    output: Path,
    *,
    only: Collection[str] = (),
    protocol: str | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    folds: int | None = None,
) -> list[Trial]:
    """For the corpora that `paths` hold. `seeds`, `epochs` and `folds` are caps."""
    names = dict.fromkeys(row.name for table in study.tables for row in table.rows)
    if unknown := [name for name in only if name not in names]:
        raise BhavaError(f"This study has no row {unknown[0]!r}. Its rows are: {', '.join(names)}.")
    protocols = dict.fromkeys(table.protocol for table in study.tables)
    if protocol is not None and protocol not in protocols:
        raise BhavaError(f"This study has no protocol {protocol!r}. It has: {', '.join(protocols)}.")
    datasets = {corpus: read_clips(paths, study.labels, corpus) for corpus in study.corpora}
    found = {corpus: Data.of(paths, dataset, corpus) for corpus, dataset in datasets.items() if dataset.clips}
    if not found:
        raise BhavaError(
            f"This study needs the folder of {' or '.join(study.corpora)}, with the corpus's own file names. "
            "For other data, use `bhava benchmark`."
        )
    trials = {
        trial.path: trial  # a row may stand in two tables
        for table in study.tables
        if protocol in (None, table.protocol)
        if table.corpus in found and _possible(table, found[table.corpus])
        for row in table.rows
        if not only or row.name in only
        for trial in plan(
            found[table.corpus],
            study.recipe(row.name, table.corpus),
            table.protocol,
            output,
            seeds=min(seeds or table.seeds, table.seeds),
            epochs=epochs,
            folds=folds,
            probes=study.probes,
        )
    }
    return list(trials.values())


def study_tables(study: Study, output: Path) -> str:
    """As Markdown."""
    sections = _sections(study, output)
    cards = study_cards(sections, study.figures, study.families, study.earlier)
    return f"{markdown(cards)}\n{hardware(_standings(sections))}".rstrip() + "\n"


def write_reports(study: Study, output: Path, stem: str, warnings: Sequence[str]) -> None:
    sections = _sections(study, output)
    cards = study_cards(sections, study.figures, study.families, study.earlier)
    scope = f"{study.citation} {SCORES_NOTE} {hardware(_standings(sections))}"
    write_whole(output / f"{stem}.html", page(study.title, scope, warnings, cards))
    write_whole(output / f"{stem}.csv", runs_csv(_standings(sections)))


def _possible(table: Table, data: Data) -> bool:
    """A table is never filled from another protocol than its own."""
    try:
        followed = data.split(table.protocol).protocol
        cause = "" if followed == table.protocol else f"The data has too few speakers for {table.protocol}."
    except BhavaError as error:
        cause = str(error)
    if cause:
        say(f'Leaving out "{table.title}". {cause}')
    return not cause


def _sections(study: Study, output: Path) -> list[Section]:
    def standing(table: Table, name: str) -> Standing:
        stored = map(read_run, run_folder(output, table.corpus, table.protocol, name).glob("seed-*.json"))
        # Studies share runs, and one that another study probed would fill tables of its own.
        runs = (run if study.probes else replace(run, probes=None) for run in stored)
        return Standing(name, sorted(runs, key=lambda run: (run.seed, run.fold)))

    return [
        Section(
            title=table.title,
            note=table.note,
            corpus=table.corpus,
            by_clip=table.protocol.startswith("clip-"),
            standings=[standing(table, row.name) for row in table.rows],
            paper={row.name: row.paper for row in table.rows},
            plots=table.plots,
        )
        for table in study.tables
    ]


def _standings(sections: Sequence[Section]) -> list[Standing]:
    done = [one for section in sections for one in section.done]
    return list({(one.name, one.runs[0].data, one.runs[0].protocol): one for one in done}.values())
