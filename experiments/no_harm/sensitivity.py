"""The table that sets each optimiser beside the paper's numbers."""

import numpy as np
import pandas as pd

from experiments import markdown
from experiments.no_harm.published import CELL, TOTALS, published
from experiments.no_harm.recipe import METHODS, NAIVE, WITH_U

_EXAMPLE = "aipw", "IHDP", 0.0, "recommendation", WITH_U
_WEIGHTED = "ipw", "IHDP", 0.0, "CATE"


def sensitivity(rows: pd.DataFrame) -> str:
    printed = published().query("cost == 0").set_index(CELL).sort_index()
    lines = [_line("**the paper**", printed, printed)]
    for name, own in rows[rows.cost == 0].groupby("optimiser", sort=False):
        cells = own.groupby(CELL)[[*TOTALS, "limit", "estimated_harm"]].mean()
        lines.append(_line(str(name), cells, printed))
    header = ["Optimiser", *TOTALS.values(), "IPW: true harm", "IPW: its estimate"]
    return markdown.page(
        "no_harm",
        "The no-harm results under other optimisers",
        f"Means over {rows.seed.nunique()} realisations at no cost, in people. All optimisers see "
        "the same scores. The penalty is 100 times the estimated harm's excess over the limit, "
        "with 300 steps of Adam at a rate of 0.01 (0.1 for large steps), on all rows or batches.",
        "- The first three columns are for IHDP, the recommendation reward, AIPW and u.\n"
        "- The IPW columns are for IHDP and the CATE reward: the true harm of Naive, u and w, and "
        "the estimate of u that the optimiser is held to.\n"
        "- “Within the limit” counts the No-Harm settings whose mean true harm is.\n"
        "- “Off by” is the typical factor between our No-Harm numbers and the paper's: the "
        "exponential of their mean absolute log ratio.",
        markdown.table([*header, "Within the limit", "Off by"], lines),
    )


def _line(name: str, cells: pd.DataFrame, printed: pd.DataFrame) -> list[str]:
    limited, weighted = cells.drop(NAIVE, level="method"), cells.loc[_WEIGHTED]
    ratios = (limited[list(TOTALS)] / printed[list(TOTALS)]).dropna()
    ours = "estimated_harm" in cells
    return [
        name,
        *(f"{cells.loc[_EXAMPLE, total]:.0f}" for total in TOTALS),
        ", ".join(f"{weighted.harm[method]:.0f}" for method in METHODS),
        f"{weighted.estimated_harm[WITH_U]:.0f}".replace("-", "−") if ours else "",
        f"{(limited.harm <= limited.limit).sum()} of {len(limited)}",
        f"{np.exp(np.log(ratios.abs()).abs().to_numpy().mean()):.1f}×" if ours else "",
    ]
