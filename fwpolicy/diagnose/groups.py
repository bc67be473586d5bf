"""Who is treated: the share given each arm in a few groups of one covariate."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.diagnose.sample import SMALLEST_GROUP, group_means
from fwpolicy.study.encoding import Category, Number

_MOST_LEVELS = 8
_MISSING = "(missing)"

Grouping = tuple[list[str], Int[np.ndarray, " rows"]]


def profile(
    column: Number | Category,
    features: Float[np.ndarray, "rows width"],
    chances: Float[np.ndarray, "rows arms"],
    weights: Float[np.ndarray, " rows"],
) -> dict[str, tuple[float, ...]]:
    """By the name of each group: its share of the study, then its share given each arm."""
    names, group = (
        _ranges(column, features) if isinstance(column, Number) else _levels(column, features)
    )
    sizes = np.bincount(group, weights) / weights.sum()
    table = np.column_stack([sizes, group_means(group, chances, weights)])
    shown = np.flatnonzero(np.bincount(group) >= SMALLEST_GROUP)
    return {names[i]: tuple(table[i].tolist()) for i in shown}


def _ranges(column: Number, features: np.ndarray) -> Grouping:
    """Fifths, or single values where there are few. Neither end of the range is named."""
    ranks = column.ranks.astype(features.dtype)
    missing = features[:, 1] > 0 if column.flags_missing else np.zeros(len(features), dtype=bool)
    seen = features[~missing, 0]
    if len(ranks) <= 6 and np.isin(seen, ranks).all():
        cuts, names = np.arange(len(ranks) - 1), [_number(knot) for knot in column.knots]
    else:
        fifths = np.searchsorted(ranks, np.quantile(seen, [0.2, 0.4, 0.6, 0.8], method="lower"))
        cuts = np.unique(fifths.clip(None, len(ranks) - 2))
        edges = [_number(knot) for knot in column.knots[cuts]]
        between = [f"> {low}, ≤ {high}" for low, high in pairwise(edges)]
        names = [f"≤ {edges[0]}", *between, f"> {edges[-1]}"]
    group = np.searchsorted(ranks[cuts], features[:, 0])
    return [*names, _MISSING], np.where(missing, len(names), group)


def _levels(column: Category, features: np.ndarray) -> Grouping:
    if len(column.levels) == 2:
        features = np.column_stack([features, 1 - features])
    common = features[:, :_MOST_LEVELS] == 1
    names = [_MISSING if level is None else level for level in column.levels[:_MOST_LEVELS]]
    return [*names, "(others)"], np.where(common.any(axis=1), common.argmax(axis=1), len(names))


def _number(value: float) -> str:
    digits = 4 + int(np.log10(max(abs(value), 1)))
    return np.format_float_positional(value, digits, fractional=False, trim="-")
