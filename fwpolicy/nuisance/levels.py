"""What the models miss of each level of a category, by shrinking it towards the mean.

The propensity misses a part too. With many small levels, the products add up to a bias that the
bounds do not cover. The scores cancel it with each level's mean residual in the other folds.
"""

import numpy as np
from jaxtyping import Float

from fwpolicy.study.study import Response, Study

_FEWEST_LEVELS = 10


def level_shifts(
    study: Study, fold: np.ndarray, response: Response, means: Float[np.ndarray, "folds rows arms"]
) -> Float[np.ndarray, " rows"]:
    """Summed over the categories. No row's shift depends on a response in its own fold."""
    shifts, sources = np.zeros(study.rows), study.encoder.sources
    many = np.flatnonzero(np.bincount(sources) >= _FEWEST_LEVELS)
    levels = [_levels(study.features, np.flatnonzero(sources == column)) for column in many]
    for j in range(len(means)) if levels else ():
        weights = study.weights * response.observed * (fold != j)
        residuals = np.nan_to_num(response.values - means[j, np.arange(study.rows), study.arm])
        for level in levels:
            sizes = np.maximum(np.bincount(level, weights), 1e-300)
            shift = (np.bincount(level, weights * residuals) / sizes)[level]
            residuals -= shift
            shifts += shift * (fold == j)
    return shifts


def _levels(features: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Each row's level, with the rare ones together."""
    own = features[:, indicators[0] : indicators[-1] + 1]
    return np.where(own.max(axis=1) == 1, own.argmax(axis=1), len(indicators))
