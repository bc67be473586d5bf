"""The sieve of the EP-learner, on every fold's training rows in one compiled call."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from fwpolicy.correction import sieve
from fwpolicy.policies.padding import Padded
from fwpolicy.problem.criteria import Criterion
from fwpolicy.runtime.arrays import floored, namespace, to_host

MOST_SIEVE_ROWS = 98_304


def sieve_by_fold(
    features: np.ndarray,
    fold: np.ndarray,
    treated: Bool[np.ndarray, " rows"],
    values: Float[np.ndarray, "folds rows"],
    means: Float[np.ndarray, "folds rows 2"],
    inverse_propensity: Float[np.ndarray, "folds rows"],
    weights: Float[np.ndarray, "folds rows"],
    *,
    criterion: Criterion,
    bounded: bool,
) -> Float[np.ndarray, "folds rows 2"]:
    """The sieve for one arm against control, in every fold at once."""
    xp = namespace(means)
    direction = xp.concatenate(criterion.linearise(means[..., :1], means[..., 1:])[1:], axis=-1)
    centre = xp.where(bounded, 0.0, xp.nanmean(values, axis=1, keepdims=True))
    scale = xp.where(bounded, 1.0, xp.sqrt(floored(xp.nanvar(values, axis=1, keepdims=True))))
    by_fold = (
        xp.nan_to_num((values - centre) / scale),
        (means - centre[..., None]) / scale[..., None],
        inverse_propensity,
        weights,
        direction,
    )
    moved = to_host(_sieve(features, treated, fold, xp.asarray(bounded), *by_fold), means)
    return moved[:, : len(fold)] * scale[..., None] + centre[..., None]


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
