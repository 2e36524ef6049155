"""What `bhava inspect` found, for the terminal."""

from collections.abc import Sequence

from bhava.corpora.audit import Audit, Entry
from bhava.reports.evaluation_tables import Sheet, print_sheet, print_warnings, terminal
from bhava.reports.text import one_line

_SHOWN = 10  # of each kind of finding


def print_audit(audit: Audit) -> None:
    console = terminal()
    for source in audit.sources:
        about = ", ".join(filter(None, (source.credit, source.licence and f"licence {source.licence}")))
        console.print(one_line(source.name) + f" ({about})" * bool(about), style="bold")
    console.print(_scope(audit))
    print_sheet(console, _labels(audit))
    console.print()
    for title, lines in _findings(audit).items():
        console.print(
            f"{title}: {len(lines):,}" if lines else f"{title}: none", style="bold" if lines else "dim"
        )
        for line in lines[:_SHOWN]:
            console.print(f"  {one_line(line)}")
        if len(lines) > _SHOWN:
            console.print(f"  and {len(lines) - _SHOWN:,} more, which --format json lists", style="dim")
    print_warnings(console, audit.warnings)


def _scope(audit: Audit) -> str:
    length = f"{audit.hours:.2f} hours" if audit.hours >= 0.1 else f"{audit.hours * 3600:.0f} seconds"
    unnamed = f" ({audit.clips_without_speaker:,} clips name none)" * bool(audit.clips_without_speaker)
    return (
        f"{audit.clips:,} clips, {length}, {audit.speakers:,} speakers{unnamed}, {len(audit.labels)} labels\n"
        "Clips last {shortest:.1f} to {longest:.1f} s, median {median:.1f} s".format(**audit.seconds)
    )


def _labels(audit: Audit) -> Sheet:
    rows = []
    for label, clips in audit.labels.items():
        speakers = sum(label in has for has in audit.by_speaker.values())
        rows.append((label, f"{clips:,}", f"{clips / audit.clips:.0%}", f"{speakers:,}"))
    return Sheet(("label", "clips", "share", "speakers"), rows)


def _findings(audit: Audit) -> dict[str, list[str]]:
    return {
        "Missing or unreadable files": list(map(_clip, audit.unreadable)),
        "Duplicate recordings": list(map(_copies, audit.duplicates)),
        "Duplicates with conflicting labels": list(map(_copies, audit.conflicting_labels)),
        "Silent clips": list(map(_clip, audit.silent)),
        "Clipped clips": list(map(_clip, audit.clipped)),
        "Speakers with only one label": [
            f"{who}: {label}" for who, label in audit.single_label_speakers.items()
        ],
        "Speakers who lack a label": [
            f"{who}: no {', '.join(labels)}" for who, labels in audit.missing_labels.items()
        ],
    }


def _clip(entry: Entry) -> str:
    return entry.file + f" ({entry.row})" * bool(entry.row) + f": {entry.detail}" * bool(entry.detail)


def _copies(entries: Sequence[Entry]) -> str:
    rest = [f"{len(entries) - 4:,} more"] * (len(entries) > 4)
    return " = ".join([f"{_clip(entry)} [{entry.label}]" for entry in entries[:4]] + rest)
