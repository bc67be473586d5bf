"""Find a subgroup, set by two conditions, in which an arm is all but absent.

A tree misses such a contraindication when neither condition stands out alone. This search tries
every pair of conditions, and compares each subgroup with its neighbours: the rows that meet one
condition only.
"""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import xlogy

_MOST_CONDITIONS = 320
_MOST_ROWS = 10_000
_GRID = np.arange(1, 12) / 12
_ALL_BUT_ABSENT = 0.1


def find_empty_subgroup(
    features: Float[np.ndarray, "rows features"], present: Bool[np.ndarray, " rows"], caution: float
) -> Bool[np.ndarray, " rows"] | None:
    """The clearest such subgroup, if its evidence survives the search `caution` times over."""
    sample = np.random.default_rng(0).permutation(len(present))[:_MOST_ROWS]
    feature, cut, below = _conditions(features[sample], present[sample])
    if len(feature) < 2:
        return None
    tables = [_pair_counts(below[rows]) for rows in (slice(None), present[sample])]
    (size, strip), (count, strip_count) = tables
    evidence = _evidence(size, count, strip[:, None], strip_count[:, None])
    evidence = np.minimum(evidence, evidence.T)
    needed = caution * np.log(evidence.size)
    if evidence.max() < needed / 3:
        return None

    # Each condition is "signed feature ≤ threshold". Move each threshold to its best place.
    pair = np.array(np.unravel_index(evidence.argmax(), evidence.shape))
    sign, which = np.where(pair < len(feature), 1, -1), pair % len(feature)
    values = features[:, feature[which]] * sign
    met = values <= cut[which] * sign
    for side in (0, 1, 0):
        met[:, side] = values[:, side] <= _best_threshold(
            values[:, side], present, met[:, 1 - side]
        )
    subgroup = met.all(axis=1)
    final = _evidence(
        subgroup.sum(), present[subgroup].sum(), met.sum(axis=0), met[present].sum(axis=0)
    )
    return subgroup if final.min() > needed else None


def _conditions(features: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, ...]:
    """Conditions "feature ≤ cut" that differ, on the features most tied to the arm if too many."""
    found = []
    centred = present - present.mean()
    for j, column in enumerate(features.T):
        bins = np.searchsorted(_GRID, column)
        sizes, sums = (np.bincount(bins, w, len(_GRID) + 1) for w in (None, centred))
        under = sizes.cumsum()[:-1]
        cuts = np.flatnonzero((sizes[:-1] > 0) & (under < len(column)))
        spread = under[cuts] * (len(column) - under[cuts])
        strength = (sums.cumsum()[cuts] ** 2 / spread).max(initial=0)
        found += [(-strength, j, _GRID[at]) for at in cuts]
    kept = np.array(sorted(found)[:_MOST_CONDITIONS]).reshape(-1, 3)
    feature, cut = kept[:, 1].astype(int), kept[:, 2]
    return feature, cut, (features[:, feature] <= cut).astype(np.float32)


def _pair_counts(below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that meet each pair of conditions, and each one. The opposite conditions come last."""
    both, each, rows = below.T @ below, below.sum(axis=0), len(below)
    only = each[:, None] - both
    return np.block([[both, only], [only.T, rows - each - only]]), np.append(each, rows - each)


def _evidence(
    size: np.ndarray, count: np.ndarray, strip: np.ndarray, strip_count: np.ndarray
) -> np.ndarray:
    """The log likelihood ratio for a subgroup's rate being far below the rest of its strip's."""
    size, count, strip, strip_count = np.broadcast_arrays(size, count, strip, strip_count)
    rest, rest_count = strip - size, strip_count - count
    low = count * rest < _ALL_BUT_ABSENT * rest_count * size

    def fit(rows: np.ndarray, events: np.ndarray) -> np.ndarray:
        rows, events = rows[low].astype(np.float64), events[low]
        return xlogy(events, events / rows) + xlogy(rows - events, 1 - events / rows)

    evidence = np.zeros(low.shape)
    evidence[low] = fit(size, count) + fit(rest, rest_count) - fit(strip, strip_count)
    return evidence


def _best_threshold(values: np.ndarray, present: np.ndarray, strip: np.ndarray) -> float:
    distinct, position = np.unique(values[strip], return_inverse=True)
    size, count = (np.bincount(position, w).cumsum() for w in (None, present[strip]))
    return float(distinct[_evidence(size, count, size[-1], count[-1]).argmax()])
