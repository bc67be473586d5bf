"""The claims of the paper's section 7.2, each counted over the cells of its tables."""

from collections.abc import Callable

import pandas as pd

from experiments import markdown
from experiments.no_harm.optimisers import EXACT, MINIBATCH
from experiments.no_harm.outcomes import COSTS, REWARDS
from experiments.no_harm.published import CELL, TOTALS, published
from experiments.no_harm.recipe import METHODS, NAIVE, WITH_U, WITH_W

_CATE, _RECOMMENDATION = REWARDS
_CLAIMED_BEST = {"IHDP": "aipw", "JOBS": "or"}


def _by(cells: pd.DataFrame, total: str, level: str) -> pd.DataFrame:
    """One column for each value of `level`, less the rows that have an unreadable cell."""
    return cells[total].unstack(level).dropna()


def _only(cells: pd.DataFrame, method: str) -> pd.DataFrame:
    return cells.xs(method, level="method")


def _within(cells: pd.DataFrame, method: str) -> pd.Series:
    own = _only(cells, method).dropna(subset="harm")
    return own.harm <= own.limit


def _exceeds(table: pd.DataFrame, larger: object, smaller: object) -> pd.Series:
    return table[larger] > table[smaller]


def _best_estimator_as_claimed(cells: pd.DataFrame) -> pd.Series:
    best = _by(_only(cells, WITH_U), "welfare", "estimator").idxmax(axis=1)
    return best == best.index.get_level_values("scenario").map(_CLAIMED_BEST)


CLAIMS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "Naive has the largest reward": lambda c: _by(c, "reward", "method").idxmax(axis=1) == NAIVE,
    "Naive has the largest welfare": lambda c: _by(c, "welfare", "method").idxmax(axis=1) == NAIVE,
    "Naive breaks the limit": lambda c: ~_within(c, NAIVE),
    "Naive hurts more with the recommendation reward": lambda c: _exceeds(
        _by(_only(c, NAIVE), "harm", "objective"), _RECOMMENDATION, _CATE
    ),
    "Naive hurts fewer at the highest cost than at none": lambda c: _exceeds(
        _by(_only(c, NAIVE), "harm", "cost"), COSTS[0], COSTS[-1]
    ),
    "No-Harm (u) hurts fewer than Naive": lambda c: _exceeds(
        _by(c, "harm", "method"), NAIVE, WITH_U
    ),
    "No-Harm (u) keeps the limit": lambda c: _within(c, WITH_U),
    "No-Harm (w) keeps the limit": lambda c: _within(c, WITH_W),
    "u earns more reward than w": lambda c: _exceeds(_by(c, "reward", "method"), WITH_U, WITH_W),
    "With u, AIPW has the most welfare on IHDP, and OR on JOBS": _best_estimator_as_claimed,
}


def findings(rows: pd.DataFrame, optimised: pd.DataFrame) -> str:
    ours = [
        table.groupby(CELL)[[*TOTALS, "limit"]].mean()
        for table in (rows[rows.method.isin(METHODS)], optimised[optimised.optimiser == MINIBATCH])
    ]
    sources = published().set_index(CELL), *ours
    lines = [
        [claim, *(f"{held.sum()} of {len(held)}" for held in map(holds, sources))]
        for claim, holds in CLAIMS.items()
    ]
    return markdown.page(
        "no_harm",
        "The findings of Li et al. (2023), counted",
        "The number of settings (data set, estimator, reward and cost) in which a claim is true of "
        "the means: in the paper's readable cells, and in ours under two optimisers. The paper's "
        "numbers are not replicated, so a difference here is no evidence against it.",
        markdown.table(["Claim", "Paper", f"Ours: {EXACT}", f"Ours: {MINIBATCH}"], lines),
    )
