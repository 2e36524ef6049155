"""A study's tables and figures, ours beside the paper's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bhava.evaluation.runs import Standing
from bhava.reports import benchmark_tables as tables
from bhava.reports.benchmark import Card, bars, details, portrait
from bhava.reports.evaluation_tables import Sheet


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    """Systems on one corpus under one protocol."""

    title: str
    note: str
    corpus: str
    by_clip: bool
    standings: list[Standing]
    paper: dict[str, dict[str, float]]  # by system and figure, in percent
    plots: bool

    @property
    def done(self) -> list[Standing]:
        return [one for one in self.standings if one.runs]


def study_cards(
    sections: Sequence[Section],
    figures: Sequence[str],
    families: Mapping[str, Sequence[str]],
    earlier: Mapping[str, Mapping[str, float]],
) -> list[Card]:
    cards = [_scores(section, figures, families) for section in sections]
    cards += [_gaps(sections), _earlier(earlier)]
    for section in sections:
        if section.plots or not section.by_clip:
            cards += details(section.done, f": {section.title}")
        if section.plots:
            cards += [portrait(one, f": {section.title}") for one in section.done]
    return cards


def markdown(cards: Iterable[Card]) -> str:
    """The main tables. Their text comes from the study's file and from figures, not from users."""
    parts = []
    for card in cards:
        if card.sheet.rows and not card.minor:
            header = card.sheet.header
            rows = [header, ["---", *["---:"] * (len(header) - 1)], *card.sheet.rows]
            parts += [f"### {card.title}", "\n".join(f"| {' | '.join(row)} |" for row in rows), card.note]
    return "\n\n".join(filter(None, parts)) + "\n"


def _scores(section: Section, figures: Sequence[str], families: Mapping[str, Sequence[str]]) -> Card:
    figure, done = figures[0], section.done
    marks = {name: known[figure] / 100 for name, known in section.paper.items() if figure in known}
    groups = {"All": done}
    if section.plots and families:
        groups = {name: [one for one in done if one.name in names] for name, names in families.items()}
        best = [max(group, key=lambda one: one.scores[figure]) for group in groups.values() if group]
        groups["The best of each family"] = best
    drawn = {
        f"{name}: {tables.FIGURES[figure]}{'. A diamond marks the paper' * bool(marks)}": bars(
            group, figure, marks
        )
        for name, group in groups.items()
        if group
    }
    return Card(section.title, tables.scores(section.standings, figures, section.paper), section.note, drawn)


def _gaps(sections: Sequence[Section]) -> Card:
    heard = {
        (section.corpus, one.name): one for section in sections if section.by_clip for one in section.done
    }
    rows = []
    for section in (section for section in sections if not section.by_clip):
        for unseen in section.done:
            # Against a row as short as the capped one, if there is one: else part of the gap is training.
            as_short = heard.get((section.corpus, f"{unseen.name}-{unseen.runs[0].epoch_cap}"))
            if by_clip := as_short or heard.get((section.corpus, unseen.name)):
                gap = 100 * (by_clip.scores["uar"] - unseen.scores["uar"])
                rows.append([unseen.name, section.corpus, _uar(by_clip), _uar(unseen), f"{gap:+.1f}"])
    header = ["Recipe", "Corpus", "UAR, split by clip", "UAR, unseen speakers", "Points added"]
    return Card("What splitting by clip adds", Sheet(header, rows))


def _uar(standing: Standing) -> str:
    epochs = f"; epochs: {tables.epochs(standing)}" * bool(standing.runs[0].epochs)
    return f"{tables.percent(standing.scores['uar'])} ({tables.extent(standing)}{epochs})"


def _earlier(earlier: Mapping[str, Mapping[str, float]]) -> Card:
    corpora = list(next(iter(earlier.values()), ()))
    rows = [[name, *(f"{known[corpus]:.2f}" for corpus in corpora)] for name, known in earlier.items()]
    return Card("Earlier accuracies, as the paper gives them", Sheet(["System", *corpora], rows), minor=True)
