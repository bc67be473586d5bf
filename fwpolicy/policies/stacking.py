"""Stack the hull with a response's model, for each fold on the other folds' held-out loss."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import logit

from fwpolicy.policies.hull_learner import fit_hulls
from fwpolicy.study.response import Observations
from fwpolicy.study.scales import Scales

_MOST_ROWS = 30_000  # Beyond this the model has seen far more rows than the hull can.
_FEWEST_IN_ARM = 100
_CLEAR_BEND, _SHARP_BEND = 200.0, 1.0
_SAMPLE, _MOST_FEATURES = 2048, 128

Means = Float[np.ndarray, "folds rows arms"]


def stack_hull(
    features: Float[np.ndarray, "rows features"],
    scales: Scales,
    fold: Int[np.ndarray, " rows"],
    seen: Observations,
    means: Means,
) -> Means:
    """`means`, moved towards the hull's. Entry [j] reads no response of fold j.

    The hull is not fitted where the model finds little but straight lines, nor where its bends
    outweigh the noise. A few atoms then err by more than the model does.
    """
    counted = seen.received * seen.weights[:, None]
    smallest = min(np.bincount(fold, own > 0).min() for own in counted.T) * (len(means) - 2)
    if len(fold) > _MOST_ROWS or smallest < _FEWEST_IN_ARM or features.shape[1] > _MOST_FEATURES:
        return means
    features = scales.in_place_of_ranks(features)
    bends = _bends(features, fold, seen, means)
    bent = (bends > _CLEAR_BEND) & (bends < _SHARP_BEND * len(fold))
    if not bent.any():
        return means
    stacked, values = means.copy(), np.nan_to_num(seen.values)[:, None]
    for j, hulls in enumerate(fit_hulls(features, fold, seen)):
        if bent[j]:
            training = counted * (fold != j)[:, None]
            losses = np.einsum("ia,iar->ar", training, (values[..., None] - hulls) ** 2)
            change = hulls[:, np.arange(len(losses)), losses.argmin(axis=1)] - means[j]
            change[fold == j] = 0
            share = _share(change, values - means[j], training, seen.propensity)
            stacked[j] += share * change
    return stacked


def _share(
    change: np.ndarray, residuals: np.ndarray, weights: np.ndarray, propensity: np.ndarray
) -> float:
    """How much of a change in the means to take, by the R-learner's loss, less half its error.

    That loss reads only the part of the change that moves a contrast.
    """
    chances = propensity / np.maximum(propensity.sum(axis=1, keepdims=True), 1e-300)
    contrast = change - (chances * change).sum(axis=1, keepdims=True)
    agreement, size = weights * contrast * residuals, (weights * contrast**2).sum()
    return float(np.clip((agreement.sum() - np.linalg.norm(agreement) / 2) / (size + 1e-300), 0, 1))


def _bends(
    features: np.ndarray, fold: np.ndarray, seen: Observations, means: Means
) -> Float[np.ndarray, " folds"]:
    """The χ² of what each fold's model says beyond a straight line in each arm."""
    rows, found = np.arange(0, len(fold), 1 + len(fold) // _SAMPLE), np.zeros(len(means))
    design = np.column_stack([np.ones(len(rows)), features[rows]])
    for j, arm in np.ndindex(len(means), means.shape[-1]):
        used = seen.received[rows, arm] & (fold[rows] != j)
        x, mean = design[used], means[j, rows[used], arm]
        if len(x) <= x.shape[1]:
            continue
        noise, predictor = np.mean((seen.values[rows[used]] - mean) ** 2) + 1e-300, mean
        slope = np.ones_like(mean)
        if seen.bounded:
            mean = mean.clip(1e-3, 1 - 1e-3)
            predictor, slope = logit(mean), mean * (1 - mean)
        x, predictor = x * slope[:, None], predictor * slope
        line = np.linalg.solve(x.T @ x + 1e-9 * np.eye(x.shape[1]), predictor @ x)
        found[j] += np.sum((predictor - x @ line) ** 2) / noise
    return found * len(fold) / len(rows)
