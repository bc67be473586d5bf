"""Write the tables and figures."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from experiments.no_harm.figures import comparison, regret
from experiments.no_harm.findings import findings
from experiments.no_harm.guarantee import coverage, fresh_draws
from experiments.no_harm.tables import TABLES, paper_table


def write_report(parts: Mapping[str, pd.DataFrame], out: Path) -> None:
    rows = parts["realisations"]
    pages = {f"table_{number}": paper_table(rows, number) for number in TABLES} | {
        "findings": findings(rows),
        "fresh_draws": fresh_draws(rows),
        "coverage": coverage(parts["coverage"]),
    }
    figures = {
        "figure_1": comparison(rows, "IHDP"),
        "figure_2": comparison(rows, "JOBS"),
        "regret": regret(parts["regret"]),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (out / f"no_harm_{name}.md").write_text(text, encoding="utf-8")
    for name, figure in figures.items():
        figure.savefig(out / f"no_harm_{name}.png", dpi=100)
