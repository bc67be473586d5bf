"""The rows that diagnostics read, which are all of a small study and a part of a large one."""

import numpy as np
from jaxtyping import Int

from fwpolicy.study.study import Study

_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000


def sample_rows(study: Study, rng: np.random.Generator) -> Int[np.ndarray, " rows"]:
    """Rows with some weight, in a random order."""
    counted = np.flatnonzero(study.weights > 0)
    size = min(len(counted), _MOST_ROWS, _MOST_CELLS // study.features.shape[1])
    return rng.choice(counted, size, replace=False)


def group_means(group: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each column of `values` in each group, or 0 in an empty one."""
    totals = np.column_stack([np.bincount(group, weights * column) for column in values.T])
    mass = np.bincount(group, weights)[:, None]
    return totals / np.where(mass > 0, mass, 1)
