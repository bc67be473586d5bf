"""How well a response's model predicts rows that it never saw."""

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnose.sample import SMALLEST_GROUP, group_means

_MOST_BINS = 10
_ROWS_PER_BIN = 4 * SMALLEST_GROUP

Column = Float[np.ndarray, " rows"]


def calibrate(predicted: Column, seen: Column, weights: Column) -> Float[np.ndarray, "bins 3"]:
    """In equal groups by prediction: the mean predicted, the mean seen and its standard error."""
    bins = min(_MOST_BINS, len(seen) // _ROWS_PER_BIN)
    if not bins:
        return np.empty((0, 3))
    group = np.empty(len(seen), dtype=int)
    group[np.argsort(predicted, kind="stable")] = np.arange(len(seen)) * bins // len(seen)
    means = group_means(group, np.column_stack([predicted, seen]), weights)
    squares = np.bincount(group, np.square(weights * (seen - means[group, 1])))
    return np.column_stack([means, np.sqrt(squares) / np.bincount(group, weights)])


def share_explained(predicted: Column, seen: Column, weights: Column) -> float:
    """One minus the squared error over that of the mean; 0 for a response that never varies."""
    if len(np.unique(seen)) < 2:
        return 0.0
    spread = weights @ np.square(seen - np.average(seen, weights=weights))
    return float(1 - weights @ np.square(seen - predicted) / spread)
