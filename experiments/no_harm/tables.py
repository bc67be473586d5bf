"""The paper's Tables 2 to 5, with its numbers beside ours."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from experiments import markdown
from experiments.no_harm.default import DEFAULT
from experiments.no_harm.outcomes import COSTS, REWARDS
from experiments.no_harm.published import CELL, LIMITS, TOTALS, published
from experiments.no_harm.recipe import METHODS

TABLES = {2: ("aipw", COSTS[::2]), 3: ("or", COSTS), 4: ("ipw", COSTS), 5: ("aipw", COSTS)}

_LEGEND = (
    "The paper's numbers are not replicated. They depend on [the optimiser]"
    "(no_harm_optimisers.md), which it does not name. Here equation 2 is solved locally. "
    "Each cell is a number of people: the mean ± standard deviation over realisations. Ours draw "
    "the outcome model afresh each time, so they spread more than the paper's. “Breaches” is how "
    f"often the expected number hurt passes the realisation's limit. `{DEFAULT}` is the certified "
    "default, which always uses orthogonal AIPW scores and the bound u."
)


def paper_table(rows: pd.DataFrame, number: int) -> str:
    estimator, costs = TABLES[number]
    header = [part for title in TOTALS.values() for part in (title, "paper")]
    sections = [_LEGEND]
    for (name, own), objective in product(rows.groupby("scenario"), REWARDS):
        naive = own[own.method == METHODS[0]]
        lines = _lines(own[own.objective == objective], estimator, costs)
        sections += [
            f"## {name}, {objective}-based reward",
            f"{naive.seed.nunique()} realisations. The limit is {naive.limit.mean():.1f} people on "
            f"average, and {LIMITS[str(name)]} in the paper.",
            markdown.table(["Cost", "Method", *header, "Breaches"], lines),
        ]
    return markdown.page(
        "no_harm", f"Table {number} of Li et al. (2023): {estimator.upper()}", *sections
    )


def _lines(rows: pd.DataFrame, estimator: str, costs: Sequence[float]) -> Iterator[list[str]]:
    printed = published().set_index(CELL).sort_index()
    name, objective = rows.iloc[0][["scenario", "objective"]]
    rows = rows[(rows.estimator == estimator) | (rows.method == DEFAULT)]
    for cost, method in product(costs, (*METHODS, DEFAULT)):
        own = rows[(rows.cost == cost) & (rows.method == method)]
        if own.empty:
            continue
        line = [f"{cost:g}", method]
        for total in TOTALS:
            line.append(f"{own[total].mean():.1f} ± {own[total].std():.1f}")
            cell = estimator, name, cost, objective, method
            line.append("" if method == DEFAULT else _printed(printed.loc[cell], total))
        yield [*line, f"{(own.expected_harm > own.limit).mean():.0%}"]


def _printed(cell: pd.Series, total: str) -> str:
    return (
        "unreadable" if np.isnan(cell[total]) else f"{cell[total]:.2f} ± {cell[f'{total}_sd']:.2f}"
    )
