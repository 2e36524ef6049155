"""Rewrite the tables of docs/results.md from the runs in results/."""

import re
from pathlib import Path

from bhava.experiments.reproduce import study_tables
from bhava.experiments.studies import load_study

ROOT = Path(__file__).parent.parent


def filled(page: str) -> str:
    return re.sub(
        r"(<!-- study (\w) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{study_tables(load_study(found[2]), ROOT / 'results')}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    path = ROOT / "docs" / "results.md"
    path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
