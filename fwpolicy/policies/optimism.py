"""What the folds' own rules say about a rule that saw every row."""

import numpy as np
from jaxtyping import Float

from fwpolicy.runtime.arrays import namespace


def optimism_sign(fold: np.ndarray, left_out: int, folds: int) -> Float[np.ndarray, "rows 1"]:
    """How a fold's rule counts in the optimism of a rule that saw every row.

    On each row, that is the one rule that never saw it less the mean of those that did.
    """
    return namespace(fold).where(fold[:, None] == left_out, 1, -1 / (folds - 1))


def mean_distance(
    chances: Float[np.ndarray, "rules rows treated_arms"], weights: Float[np.ndarray, " rows"]
) -> float:
    """The chance that moves to another arm from one rule to the next, averaged over the rows."""
    moved = chances - np.roll(chances, 1, axis=0)
    distances = (np.abs(moved).sum(axis=2) + np.abs(moved.sum(axis=2))) / 2
    return float(np.average(distances.mean(axis=0), weights=weights))
