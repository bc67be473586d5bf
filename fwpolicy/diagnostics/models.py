"""How well a response's model predicts rows that it never saw."""

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.sample import group_means
from fwpolicy.study.disclosure import SMALLEST_GROUP, is_small

_MOST_BINS = 10
_ROWS_PER_BIN = 4 * SMALLEST_GROUP

Column = Float[np.ndarray, " rows"]


def calibration_table(
    predicted: Column, seen: Column, weights: Column, recorded: Column | None = None
) -> Float[np.ndarray, "bins 3"]:
    """In groups by prediction: the mean predicted, the mean seen and its standard error.

    Where `seen` holds pseudo-values, it is the `recorded` ones that must not be given away.
    """
    bins = min(_MOST_BINS, len(seen) // _ROWS_PER_BIN)
    if not bins:
        return np.empty((0, 3))
    # Where most people share one value, as with an event, a bin's mean counts the others.
    recorded = seen if recorded is None else recorded
    unusual = recorded != np.quantile(recorded, 0.5, method="lower")
    if is_small(unusual.sum()):
        return np.empty((0, 3))
    counted = [unusual, ~unusual] if unusual.mean() <= 0.5 else [unusual]
    group = np.empty(len(seen), dtype=int)
    group[np.argsort(predicted, kind="stable")] = np.arange(len(seen)) * bins // len(seen)
    group = _merged(*(np.bincount(group, marks) for marks in counted))[group]
    means = group_means(group, np.column_stack([predicted, seen]), weights)
    squares = np.bincount(group, np.square(weights * (seen - means[group, 1])))
    return np.column_stack([means, np.sqrt(squares) / np.bincount(group, weights)])


def _merged(*counts: np.ndarray) -> np.ndarray:
    """Join neighbouring bins until none has one to four people with an event, or without it."""
    starts = list(range(len(counts[0])))
    while len(starts) > 1 and (small := is_small(np.add.reduceat(counts, starts, axis=1))).any():
        del starts[min(int(small.any(axis=0).argmax()) + 1, len(starts) - 1)]
    return np.searchsorted(starts, np.arange(len(counts[0])), "right") - 1


def share_explained(predicted: Column, seen: Column, weights: Column) -> float:
    """One minus the squared error over that of the mean; 0 for a response that never varies."""
    if len(np.unique(seen)) < 2:
        return 0.0
    spread = weights @ np.square(seen - np.average(seen, weights=weights))
    return float(1 - weights @ np.square(seen - predicted) / spread)
