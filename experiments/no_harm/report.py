"""Write the tables and figures."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from experiments import style
from experiments.no_harm.figures import comparison, regret
from experiments.no_harm.findings import findings
from experiments.no_harm.guarantee import coverage, fresh_draws
from experiments.no_harm.published import LIMITS
from experiments.no_harm.sensitivity import sensitivity
from experiments.no_harm.tables import TABLES, paper_table


def write_report(parts: Mapping[str, pd.DataFrame], out: Path, draft: bool) -> None:
    rows, optimised = parts["realisations"], parts["optimisers"]
    pages = {f"table_{number}": paper_table(rows, number) for number in TABLES} | {
        "findings": findings(rows, optimised),
        "optimisers": sensitivity(optimised),
        "fresh_draws": fresh_draws(rows),
        "coverage": coverage(parts["coverage"]),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, text in pages.items():
        (out / f"no_harm_{name}.md").write_text(text, encoding="utf-8")
    with style.paper():
        figures = {
            f"figure_{number}": comparison(rows, optimised, name)
            for number, name in enumerate(LIMITS, 1)
        }
        for name, figure in (figures | {"regret": regret(parts["regret"])}).items():
            style.save(figure, out / f"no_harm_{name}.png", draft)
