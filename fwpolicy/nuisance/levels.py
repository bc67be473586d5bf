"""What the models miss of each level of a category, by shrinking it towards the mean.

The propensity misses a part too. With many small levels, the products add up to a bias that the
bounds do not cover. The scores cancel it with each level's mean residual in the other folds.
"""

from itertools import product

import numpy as np
from jaxtyping import Float

from fwpolicy.study.soundness import MANY_LEVELS
from fwpolicy.study.study import Response, Study


def level_shifts(
    study: Study, fold: np.ndarray, response: Response, means: Float[np.ndarray, "folds rows arms"]
) -> Float[np.ndarray, "rows arms"]:
    """Summed over the categories. No row's shift depends on a response in its own fold.

    Each arm has its own: a shared one would carry one arm's error into an arm whose model is right.
    """
    shifts, sources = np.zeros(means.shape[1:]), study.encoder.sources
    many = np.flatnonzero(np.bincount(sources) >= MANY_LEVELS)
    levels = [_levels(study.features, np.flatnonzero(sources == column)) for column in many]
    if not levels or _weights_follow(study, fold, response, means):
        return shifts
    for j, arm in product(range(len(means)), range(len(study.arms))):
        weights = study.weights * response.observed * (fold != j) * (study.arm == arm)
        residuals = np.nan_to_num(response.values - means[j, :, arm])
        for level in levels:
            sizes = np.maximum(np.bincount(level, weights), 1e-300)
            shift = (np.bincount(level, weights * residuals) / sizes)[level]
            residuals -= shift
            shifts[:, arm] += shift * (fold == j)
    return shifts


def _weights_follow(study: Study, fold: np.ndarray, response: Response, means: np.ndarray) -> bool:
    """Whether rows were sampled by their response.

    A level's weighted propensity then shares its noise with the shift, which would add a bias.
    """
    rows = np.flatnonzero(response.observed & (study.weights > 0))
    weights = study.weights[rows]
    residuals = response.values[rows] - means[fold[rows], rows, study.arm[rows]]
    products = (weights - weights.mean()) * (residuals - residuals.mean())
    return bool(np.ptp(weights) and abs(products.sum()) > 3 * np.linalg.norm(products))


def _levels(features: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Each row's level, with the rare ones together."""
    own = features[:, indicators[0] : indicators[-1] + 1]
    return np.where(own.max(axis=1) == 1, own.argmax(axis=1), len(indicators))
