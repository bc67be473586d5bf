"""What is left of a number beside others that nearly give it, and the time between dates."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float

Difference = tuple[Sequence[int], Float[np.ndarray, " rows"]]
"""The positions of the numbers that it comes from, and its standardised values."""

_CLOSE, _SPARE_PAIRS, _MOST_PAIRS = 0.9, 12, 48
_INFLATED, _EXACT, _MOST_REMAINDERS = 10, 1e5, 4


def find_differences(
    raw: list[np.ndarray],
    scaled: list[np.ndarray],
    dates: Bool[np.ndarray, " numbers"],
    sample: np.ndarray,
) -> list[Difference]:
    """`scaled` are the `raw` numbers, standardised."""
    if len(raw) < 2:
        return []
    tested = np.array([each[sample] for each in scaled])
    correlation = tested @ tested.T / len(sample)
    pairs = _close_pairs(np.abs(correlation) + np.outer(dates, dates))
    gaps = [((j, k), _gap(raw[j], raw[k], dates[j] and dates[k], sample)) for j, k in pairs]
    found: list[Difference] = [(pair, gap) for pair, gap in gaps if gap.any()]
    if len(raw) * 4 < len(sample):
        found += _remainders(scaled, correlation, {j for pair in pairs for j in pair}, sample)
    return found


def standardised(values: np.ndarray, sample: np.ndarray) -> Float[np.ndarray, " rows"]:
    seen = values[sample][~np.isnan(values[sample])].astype(np.float64)
    if not len(seen) or not np.ptp(seen):
        return np.zeros(len(values))
    size = np.abs(seen).max()
    seen /= size
    return np.nan_to_num((values / size - seen.mean()) / seen.std())


def _close_pairs(closeness: Float[np.ndarray, "numbers numbers"]) -> list[tuple[int, int]]:
    """A spanning forest first, because its differences add up to every other pair's."""
    first, second = np.nonzero(np.triu(closeness, 1) > _CLOSE)
    order = np.argsort(-closeness[first, second], kind="stable")
    tree = np.arange(len(closeness))
    joining, spare = [], []
    for j, k in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if tree[j] == tree[k]:
            spare.append((j, k))
        else:
            joining.append((j, k))
            tree[tree == tree[k]] = tree[j]
    return (joining + spare[:_SPARE_PAIRS])[:_MOST_PAIRS]


def _gap(first: np.ndarray, second: np.ndarray, dates: bool, sample: np.ndarray) -> np.ndarray:
    """Dates share a scale. Other numbers are regressed on each other, where both are present."""
    if not dates:
        both = np.where(np.isnan(first) | np.isnan(second), np.nan, 1)
        first, second = (standardised(each * both, sample) * both for each in (first, second))
        second *= np.nan_to_num(first * second)[sample].sum() / max(np.nansum(both[sample]), 1)
        if np.nanmax(np.abs(first - second), initial=0) < 1e-9:
            return np.zeros(len(first))
    return standardised(first - second, sample)


def _remainders(
    scaled: list[np.ndarray], correlation: np.ndarray, explained: set[int], sample: np.ndarray
) -> Iterator[Difference]:
    """The residual of a number with a high variance inflation factor, as a total less its parts."""
    precision = np.linalg.inv(correlation + 1e-7 * np.eye(len(scaled)))
    inflation, found = np.diag(precision), 0
    for j in np.argsort(-inflation):
        if _INFLATED < inflation[j] < _EXACT and j not in explained and found < _MOST_REMAINDERS:
            used = np.flatnonzero(np.abs(precision[j]) > 0.05 * inflation[j]).tolist()
            explained, found = explained | set(used), found + 1
            parts = [precision[j, k] * scaled[k] for k in used]
            yield used, standardised(np.sum(parts, axis=0), sample)
