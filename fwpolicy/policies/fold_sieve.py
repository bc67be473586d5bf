"""The sieve of the EP-learner, on every fold's training rows in one compiled call."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from fwpolicy.correction import sieve
from fwpolicy.policies.padding import Padded
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.response import Observations

MOST_SIEVE_ROWS = 98_304


def sieve_by_fold(
    features: np.ndarray,
    fold: np.ndarray,
    views: list[Observations],
    criterion: Criterion,
    arm: int,
) -> Float[np.ndarray, "folds rows 2"]:
    """The sieve for one arm against control, in every fold at once."""
    bounded = views[0].bounded
    values = np.stack([view.values for view in views])
    means = np.stack([view.means[:, [0, arm]] for view in views])
    direction = np.concatenate(criterion.linearise(means[..., :1], means[..., 1:])[1:], axis=-1)
    centre = np.nanmean(values, axis=1, keepdims=True) * (not bounded)
    scale = np.where(bounded, 1.0, np.maximum(np.nanstd(values, axis=1, keepdims=True), 1e-150))
    inverse = np.stack(
        [(v.received * v.inverse_propensity)[:, [0, arm]].sum(axis=1) for v in views]
    )
    by_fold = (
        np.nan_to_num((values - centre) / scale),
        (means - centre[..., None]) / scale[..., None],
        inverse,
        np.stack([view.weights for view in views]),
        direction,
    )
    moved = _sieve(features, views[0].arm == arm, fold, np.asarray(bounded), *by_fold)
    return (
        np.asarray(moved, dtype=np.float64)[:, : len(fold)] * scale[..., None] + centre[..., None]
    )


def lower_sieve(rows: int, features: int, folds: int) -> jax.stages.Lowered:
    """What `sieve_by_fold` will run for a study of that size."""
    return _sieve.lower(rows=min(rows, MOST_SIEVE_ROWS), columns=features, folds=folds)


@Padded
def _sieve(
    features: Float[Array, "rows columns"],
    treated: Bool[Array, " rows"],
    fold: Int[Array, " rows"],
    bounded: Bool[Array, ""],
    response: Float[Array, "folds rows"],
    means: Float[Array, "folds rows 2"],
    inverse_propensity: Float[Array, "folds rows"],
    weights: Float[Array, "folds rows"],
    direction: Float[Array, "folds rows 2"],
) -> Float[Array, "folds rows 2"]:
    shared = partial(sieve, features, treated, bounded=bounded, groups=fold, n_groups=len(means))
    by_fold = jax.vmap(shared)
    return by_fold(response, means, inverse_propensity, weights=weights, direction=direction).means
