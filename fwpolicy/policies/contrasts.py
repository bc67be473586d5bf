"""What each fold's policy learns from: corrected contrasts on the rows of the other folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import jax
import numpy as np
from jaxtyping import Float

from fwpolicy.correction import sieve
from fwpolicy.inference.criteria import GAIN, Criterion
from fwpolicy.inference.scores import Observations, expected_noise
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.design import pad, padded
from fwpolicy.runtime.compiling import program
from fwpolicy.study.study import Study

_MOST_ROWS = 98_304


@dataclass(frozen=True)
class Lessons:
    """Contrasts on a random ordering of `rows`. A fold's own rows have weight 0 for it."""

    rows: np.ndarray
    weights: Float[np.ndarray, "folds rows"]
    contrasts: Float[np.ndarray, "folds rows criteria treated_arms"]
    variances: Float[np.ndarray, "folds rows criteria treated_arms"]
    """The variance that a row adds to a criterion's score when it is treated."""


def observe(study: Study, nuisances: Nuisances, name: str, means: np.ndarray) -> Observations:
    response = study.responses[name]
    return Observations(
        response.values, response.bounded, study.arm, means, nuisances.chances[name], study.weights
    )


def prepare_lessons(
    study: Study,
    nuisances: Nuisances,
    criteria: Mapping[str, Criterion],
    corrected: bool,
    rng: np.random.Generator,
) -> Lessons:
    """Where an arm has no support, every criterion but the gain is charged its worst case."""
    rows = rng.permutation(study.rows)[:_MOST_ROWS]
    weights = study.weights[rows] * (nuisances.fold[rows] != np.arange(nuisances.folds)[:, None])
    weights *= weights.sum() / (weights**2).sum()  # The sieve reads weights as numbers of rows.
    shape = (*weights.shape, len(criteria), len(study.arms) - 1)
    contrasts, variances = np.zeros(shape), np.zeros(shape)
    for q, (name, criterion) in enumerate(criteria.items()):
        contrasts[:, :, q] = np.broadcast_to(criterion.offset, (study.rows, shape[-1]))[rows]
        if criterion.response is None:
            continue
        views = [
            _view(observe(study, nuisances, criterion.response, means), rows, own)
            for means, own in zip(nuisances.means[criterion.response], weights, strict=True)
        ]
        variances[:, :, q] = [_added_variance(criterion, view) for view in views]
        for arm in range(1, len(study.arms)):
            means = np.stack([view.means[:, [0, arm]] for view in views])
            if corrected:
                means = _correct(study.features[rows], nuisances.fold[rows], views, criterion, arm)
            supported = views[0].chances[:, [0, arm]] > 0
            pair = criterion.extreme(means, supported, (0, 1), side=int(name != GAIN))
            contrasts[:, :, q, arm - 1] += criterion.linearise(*pair)[0][..., 0]
    return Lessons(rows, weights, contrasts, variances)


def count_varying(criteria: Mapping[str, Criterion], treated_arms: int) -> int:
    """How many of a fold's contrasts can differ between rows."""
    modelled = sum(each.response is not None for each in criteria.values())
    offsets = [np.atleast_2d(each.offset) for each in criteria.values() if each.response is None]
    return modelled * treated_arms + sum(int((np.ptp(each, axis=0) > 0).sum()) for each in offsets)


def _added_variance(criterion: Criterion, seen: Observations) -> np.ndarray:
    """The variance that the models expect, and more where they have few events to go on.

    With few events, the bound's width is set by how much a single one would count. So a row with a
    heavy weight is costly even where the models expect no event.
    """
    expected = expected_noise(criterion, seen)[..., 0].sum(axis=-1)
    if not seen.bounded:
        return expected
    events = (seen.received * seen.means * (1 - seen.means)).sum(axis=0)[1:]
    slope = criterion.linearise(seen.means[:, :1], seen.means[:, 1:])[2]
    return expected + 0.15 / (1 + (events / 30) ** 2) * slope**2 * seen.inverse_chances[:, 1:]


def _view(seen: Observations, rows: np.ndarray, weights: np.ndarray) -> Observations:
    """The rows as one fold's policy sees them, with that fold's own responses hidden."""
    return replace(
        seen,
        values=np.where(weights > 0, seen.values[rows], np.nan),
        arm=seen.arm[rows],
        means=seen.means[rows],
        chances=seen.chances[rows],
        weights=weights,
    )


def _correct(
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
    inverse = np.stack([(v.received * v.inverse_chances)[:, [0, arm]].sum(axis=1) for v in views])
    by_fold = (
        np.nan_to_num((values - centre) / scale),
        (means - centre[..., None]) / scale[..., None],
        inverse,
        np.stack([view.weights for view in views]),
        direction,
    )
    shared = pad(features, 0, 1), pad(views[0].arm == arm, 0), pad(fold, 0), np.bool_(bounded)
    moved = program(_sieve_by_fold)(*shared, *(pad(part, 1) for part in by_fold))
    return (
        np.asarray(moved, dtype=np.float64)[:, : len(fold)] * scale[..., None] + centre[..., None]
    )


def lower_sieve(rows: int, features: int, folds: int) -> jax.stages.Lowered:
    """The program that `prepare_lessons` will run to correct them."""
    rows = min(rows, _MOST_ROWS)
    flags, labels = (padded((rows,), 0, dtype=dtype) for dtype in (bool, int))
    single, pair = padded((folds, rows), 1), padded((folds, rows, 2), 1)
    shared = padded((rows, features), 0, 1), flags, labels, np.True_
    return program(_sieve_by_fold).lower(*shared, single, pair, single, single, pair)


def _sieve_by_fold(
    features: jax.Array,
    treated: jax.Array,
    fold: jax.Array,
    bounded: jax.Array,
    *by_fold: jax.Array,
) -> jax.Array:
    def one(
        response: jax.Array,
        means: jax.Array,
        inverse: jax.Array,
        weights: jax.Array,
        direction: jax.Array,
    ) -> jax.Array:
        return sieve(
            features,
            treated,
            response,
            means,
            inverse,
            weights=weights,
            direction=direction,
            bounded=bounded,
            groups=fold,
            n_groups=len(by_fold[0]),
        ).means

    return jax.vmap(one)(*by_fold)
