"""Who is treated: the share given each arm in a few groups of one covariate."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.diagnostics.sample import group_means
from fwpolicy.study.disclosure import SMALLEST_GROUP, is_small, rounded_shares
from fwpolicy.study.encoding import Category
from fwpolicy.study.thresholds import nobodys, roundest, written

_MOST_LEVELS = 8
_DAY = 86_400
_MOST_VALUES = 6
_FIFTHS = np.array([0.2, 0.4, 0.6, 0.8])
_LEEWAY = 0.02
_MISSING = "(missing)"

Grouping = tuple[list[str], Int[np.ndarray, " rows"]]


def profile(
    grouping: Grouping, chances: Float[np.ndarray, "rows arms"], weights: Float[np.ndarray, " rows"]
) -> dict[str, tuple[float, ...]]:
    """By the name of each group: its share of the study, then its share given each arm."""
    names, group = grouping
    sizes, people = np.bincount(group, weights) / weights.sum(), np.bincount(group)
    shown = shown_groups(group)
    if is_small(np.delete(people, shown).sum()):
        sizes[sizes.argmax()] += np.delete(sizes, shown).sum()
    shares = group_means(group, chances, weights)
    return {names[i]: (float(sizes[i]), *arm_shares(shares[i], chances[group == i])) for i in shown}


def shown_groups(group: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " groups"]:
    """Those of ten or more. A smaller one cannot be parted between two arms."""
    return np.flatnonzero(np.bincount(group) >= 2 * SMALLEST_GROUP)


def arm_shares(shares: np.ndarray, chances: Float[np.ndarray, "rows arms"]) -> tuple[float, ...]:
    return tuple(rounded_shares(shares, (chances > 0).sum(axis=0)).tolist())


def by_range(values: Float[np.ndarray, " study"], rows: np.ndarray, dates: bool) -> Grouping:
    """Fifths of these rows, or single values where there are few. Neither end is named."""
    own = values[rows]
    seen = np.sort(own[~np.isnan(own)])
    cuts = np.unique(seen)
    if len(cuts) <= _MOST_VALUES:
        names = [written(value, dates, 4) for value in cuts]
    else:
        around = np.quantile(seen, _FIFTHS[:, None] + [-_LEEWAY, _LEEWAY], method="lower")
        rounded = [roundest(low, high, dates) if low < high else low for low, high in around]
        cuts = np.unique([nobodys(min(cut, cuts[-2]), values, dates) for cut in rounded])
        whole_days = dates and not (seen % _DAY).any()  # Then a cut's time of day parts nobody.
        edges = [written(cut - cut % _DAY if whole_days else cut, dates, 6) for cut in cuts]
        between = [f"> {low}, ≤ {high}" for low, high in pairwise(edges)]
        names = [f"≤ {edges[0]}", *between, f"> {edges[-1]}"]
    return [*names, _MISSING], np.where(np.isnan(own), len(names), np.searchsorted(cuts, own))


def by_level(column: Category, features: Float[np.ndarray, "rows width"]) -> Grouping:
    if len(column.levels) == 2:
        features = np.column_stack([features, 1 - features])
    common = features[:, :_MOST_LEVELS] == 1
    names = [_MISSING if level is None else level for level in column.levels[:_MOST_LEVELS]]
    return [*names, "(others)"], np.where(common.any(axis=1), common.argmax(axis=1), len(names))
