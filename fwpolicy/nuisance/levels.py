"""Balance the arms within the levels of a category that predicts the treatment.

The models shrink a small level's effect towards the mean. With many such levels, what they leave
unadjusted adds up to a bias that the bounds do not cover. Balancing each level cancels it.
"""

import numpy as np
from jaxtyping import Float

from fwpolicy.study.encoding import Category
from fwpolicy.study.soundness import levels_share_arms
from fwpolicy.study.study import Study

_FEWEST_LEVELS = 10
_STANDARD_ERRORS = 2  # A false alarm costs only a little precision.


def balance_levels(
    study: Study, chances: Float[np.ndarray, "rows arms"]
) -> Float[np.ndarray, "rows arms"]:
    """Rescale estimated chances, so that each arm's weighted rows add up to their level's size."""
    for source, column in enumerate(study.encoder.columns):
        if not isinstance(column, Category) or column.width < _FEWEST_LEVELS:
            continue
        start = int(np.searchsorted(study.encoder.sources, source))
        indicators = study.features[:, start : start + column.width]
        level = np.where(indicators.max(axis=1) == 1, indicators.argmax(axis=1), column.width)
        if levels_share_arms(level, study.arm, _STANDARD_ERRORS):
            by_arm = (
                _balance(level, study.weights * (chance > 0), study.arm == arm, chance)
                for arm, chance in enumerate(chances.T)
            )
            chances = np.column_stack(list(by_arm))
    return chances


def _balance(
    level: np.ndarray, weights: np.ndarray, received: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """The levels that have the arm stand in for those that happen to lack it."""
    reached = np.bincount(level, weights * received / np.maximum(chance, 1e-12))[level]
    sizes = np.bincount(level, weights)[level]
    covered = weights @ (reached > 0) / max(weights.sum(), 1e-12)
    ratio = np.divide(covered * reached, sizes, out=np.ones_like(sizes), where=reached > 0)
    return np.minimum(chance * ratio, 1)
