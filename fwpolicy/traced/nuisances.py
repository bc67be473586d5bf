"""Deal the folds and cross-fit the nuisances, as `fit` does, with masks in place of subsets."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from fwpolicy.inference.balancing import MOST_UNBALANCED, out_of_reach
from fwpolicy.nuisance.support import has_overlap, supported_part
from fwpolicy.runtime.arrays import mapped
from fwpolicy.traced.basis import find_basis
from fwpolicy.traced.features import Ranks, standardise
from fwpolicy.traced.learned import Verdict
from fwpolicy.traced.leftovers import is_left_over
from fwpolicy.traced.overlap import is_contradicted, recalibrate
from fwpolicy.traced.reading import Data

OUTCOME, ADVERSE = "outcome", "adverse"
_FOLDS = 5
_RANKED_ROWS = 16_384

Learner = Callable[[PRNGKeyArray, Array, Array, Array, Array], Float[Array, "rows 2"]]
PropensityLearner = Callable[[PRNGKeyArray, Array, Array, Array], Float[Array, " rows"]]


class Prepared(NamedTuple):
    """The study on the scales that the learners read, and its design. Fields are as in `Study`."""

    ranks: Ranks
    features: Any
    arm: Any
    responses: Any
    """The outcome (0 or 1 if it has two values, or else standardised) and the adverse event."""
    bounded: Any
    unit: Float[Array, ""]
    weights: Any
    fold: Any
    shuffled: Any
    """The rows in a random order, with any of no weight last."""
    propensity: Any
    basis: Any
    verdict: Int[Array, ""]


def prepare(key: PRNGKeyArray, data: Data, learner: PropensityLearner) -> Prepared:
    """Everything that reads no model of a response."""
    keys, counted = jax.random.split(key), data.weights > 0
    weights = data.weights / data.weights.mean()
    outcome, two_values, unit = _scale_outcome(data.outcome, weights)
    luck = jax.random.uniform(keys[0], counted.shape) + ~counted
    shuffled = jnp.argsort(luck)
    strata = ~counted * 8 + data.treatment * 4 + data.adverse.round() * 2 + outcome * two_values
    dealt = shuffled[jnp.argsort(strata[shuffled], stable=True)]
    fold = jnp.zeros_like(dealt).at[dealt].set(jnp.arange(len(dealt)) % _FOLDS)
    sample = shuffled[:_RANKED_ROWS]
    ranks = Ranks.of(data.X[sample], counted[sample])
    features = ranks(data.X)
    propensity, basis, verdict = _fit_design(
        keys[1], data, features, fold, weights, sample, learner
    )
    return Prepared(
        ranks=ranks,
        features=features,
        arm=data.treatment.astype(int),
        responses=jnp.stack([outcome, data.adverse]),
        bounded=jnp.stack([two_values, True]),
        unit=unit,
        weights=weights,
        fold=fold,
        shuffled=shuffled,
        propensity=propensity,
        basis=basis,
        verdict=jnp.where(data.valid, verdict, Verdict.INVALID_INPUT),
    )


def fit_means(
    key: PRNGKeyArray, study: Prepared, learner: Learner
) -> Float[Array, "responses folds rows 2"]:
    """`means[r, j, i]` never saw fold j nor row i's own fold."""
    pairs = np.array(list(combinations(range(_FOLDS), 2)))
    in_pair = (pairs[..., None] == np.arange(_FOLDS)).any(axis=1)
    own = study.fold == np.arange(_FOLDS)[:, None]
    left_out = (in_pair[..., None] & own).any(axis=1)
    treatment = study.arm.astype(study.weights.dtype)

    def without(key: PRNGKeyArray, response: Array, hidden: Array) -> Array:
        found = learner(key, study.features, treatment, *_hide(response, study.weights, hidden))
        return _shaped(found, (len(hidden), 2), "learner")

    keys = jax.random.split(key, (2, len(pairs)))
    by_pair = jax.vmap(jax.vmap(without, (0, None, 0)), (0, 0, None))
    found = by_pair(keys, study.responses, left_out)
    in_range = study.bounded[:, None, None, None] & jnp.isfinite(found)
    found = jnp.where(left_out[..., None], jnp.where(in_range, found.clip(0, 1), found), 0)
    # A row's own fold is in the pair of every model that did not see it, so it gets their mean.
    totals = jnp.einsum("pj,rpia->rjia", in_pair.astype(found.dtype), found)
    return totals / jnp.where(own, _FOLDS - 1, 1)[..., None]


def _fit_design(
    key: PRNGKeyArray,
    data: Data,
    features: Any,
    fold: Array,
    weights: Any,
    sample: Array,
    learner: Any,
) -> tuple[Any, Any, Int[Array, ""]]:
    """Both arms' propensities, what to balance if they are estimated, and the verdict so far."""
    treatment, chance, faults = data.treatment, data.propensity, {}
    basis: Any = None
    if chance is not None:
        faults[Verdict.WRONG_PROPENSITY] = is_contradicted(features, treatment, weights, chance)
        propensity: Any = jnp.column_stack([1 - chance, chance])
    else:

        def without(key: PRNGKeyArray, hidden: Array) -> Array:
            found = learner(key, features, *_hide(treatment, weights, hidden))
            return jnp.where(hidden, _shaped(found, hidden.shape, "propensity"), 0)

        own = fold == np.arange(_FOLDS)[:, None]
        chance = jax.vmap(without)(jax.random.split(key, _FOLDS), own).sum(axis=0)
        faults[Verdict.INVALID_PREDICTIONS] = ~((chance >= 0) & (chance <= 1)).all()
        propensity = recalibrate(features, treatment, weights, chance)
        basis = find_basis(data.X, features, treatment, propensity[:, 1], weights)
    propensity = supported_part(propensity, weights)
    faults[Verdict.NO_OVERLAP] = ~has_overlap(propensity, weights > 0)
    if basis is not None:
        received, shares = jnp.column_stack([1 - treatment, treatment]), weights / weights.sum()
        carried = jnp.where(propensity > 0, received / propensity, 0).T
        short = shares * ((propensity.T > 0) - carried)
        left = mapped(partial(out_of_reach, basis), shares * carried, short).sum(axis=1)
        by_row = data.X, basis, treatment - propensity[:, 1], weights
        left_over = is_left_over(*(each[sample] for each in by_row))
        faults[Verdict.IMBALANCE] = ~(left <= MOST_UNBALANCED).all() | left_over
    return propensity, basis, jnp.select(list(faults.values()), list(map(int, faults)))


def _scale_outcome(outcome: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The outcome as the learners read it, whether it has two values, and its unit."""
    outcome = jnp.where(weights > 0, outcome, outcome[weights.argmax()])
    low, high = outcome.min(), outcome.max()
    two_values = ((outcome == low) | (outcome == high)).all()
    scaled = jnp.where(two_values, outcome > low, standardise(outcome[:, None], weights)[:, 0])
    return scaled, two_values, (high - low) / jnp.maximum(jnp.ptp(scaled), 1)


def _hide(values: Array, weights: Array, hidden: Array) -> tuple[Array, Array]:
    """Hidden rows get no weight and the others' mean, so that no learner can see their values."""
    weights = jnp.where(hidden, 0, weights)
    return jnp.where(weights > 0, values, jnp.average(values, weights=weights)), weights


def _shaped(found: Any, shape: tuple[int, ...], name: str) -> Array:
    if getattr(found, "shape", None) != shape:
        got = getattr(found, "shape", type(found).__name__)
        raise ValueError(f"`{name}` must return an array of shape {shape}, not {got}.")
    return jnp.asarray(found, float)
