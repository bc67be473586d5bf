"""Choose the sieve's columns: forward selection, stopped by the cross-validated loss.

The fluctuation is linearised here, which makes it a weighted least-squares fit. Each inner
fold runs its own selection without its held-out rows, so the search is paid for in the loss.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.correction.evidence import Evidence, ratio, slope
from fwpolicy.correction.pairs import screen_pairs
from fwpolicy.frank_wolfe.rows import inner, matmul

# The search ends after this many columns in a row have failed to lower the loss.
_PATIENCE = 3
# A column with less than this share of the intercept's variance left adds nothing new.
_COLLINEAR = 1e-3
# Added to that share when ranking, so that a few rows of a rare category cannot win a place.
_RARE = 1e-2


class _Fit(NamedTuple):
    """A forward selection in progress: a Cholesky factorisation that pivots on the best column."""

    chosen: Int[Array, " k"]
    factor: Float[Array, "k p"]
    orthonormal: Float[Array, "k p"]  # the chosen columns, orthonormalised, in terms of the basis
    variance: Float[Array, " p"]  # of each column, left after regressing it on the chosen ones
    score: Float[Array, " p"]  # each column's inner product with the current residual


class _Search(NamedTuple):
    size: Int[Array, ""]
    fits: _Fit  # one for each inner fold, then one on all rows
    change: Float[Array, " n"]  # each row's out-of-fold change of the contrast
    baseline: Float[Array, " n"]  # the same, from the intercept alone
    losses: Float[Array, " k"]  # by size, less the intercept's
    errors: Float[Array, "k 2"]  # their standard errors, and those of each step between them


def select(
    basis: Float[Array, "n p"],
    evidence: Evidence,
    *,
    paired: int,
    weights: Float[Array, " n"],
    response_rate: Float[Array, " n"],
    groups: Int[Array, " n"],
    n_groups: int,
    max_size: int,
    validate: bool,
) -> tuple[Int[Array, " max_size"], Float[Array, "n max_size"]]:
    """Return the chosen columns' indices, the intercept first, padded with −1, and their values.

    The products of the `paired` columns after the intercept may enter too, numbered after the rest.
    `response_rate` is how fast a row's contrast moves with the fluctuation. Without `validate`,
    the selection runs on to `max_size`.
    """
    curvature = evidence.weights * evidence.direction**2 * slope(evidence.mean, evidence.bounded)
    residual = ratio(evidence.residual, jnp.abs(evidence.residual).max())
    pull = evidence.weights * evidence.direction * residual
    trains = groups != jnp.arange(n_groups + 1)[:, None]
    total = jnp.sum(trains * curvature, axis=1, keepdims=True)
    shares = ratio(trains * curvature, total)
    pulls = ratio(trains * pull, total)
    # An inner fold may use only the pairs that it found itself, or its loss would flatter it.
    products, pairs = screen_pairs(basis[:, 1 : 1 + paired], shares, pulls)
    empty = jnp.zeros((n_groups + 1, max_size, basis.shape[1] + pairs.shape[1]))
    against = jax.vmap(_against, (0, None, 0))
    fits = _Fit(
        chosen=jnp.full(empty.shape[:2], -1),
        factor=empty,
        orthonormal=empty,
        variance=against(shares, basis**2, products**2),
        score=against(pulls, basis, products),
    )
    rows, sizes = jnp.zeros_like(pull), jnp.full(max_size, jnp.inf)

    def grow(now: _Search) -> _Search:
        fits, fitted = jax.vmap(_add_column, (0, 0, None, 0, None))(
            now.fits, shares, basis, products, now.size
        )
        held_out = jnp.sum(jnp.where(trains, 0.0, fitted), axis=0)
        change = now.change + response_rate * held_out
        baseline = jnp.where(now.size == 0, change, now.baseline)
        # The doubly robust loss of a change δ is δ² − 2δ · inverse chance · direction · residual.
        before = jnp.stack([baseline, jnp.where(now.size == 0, change, now.change)])
        loss = (change - before) * (change + before - 2 * ratio(pull, weights))
        total = jnp.sum(weights * loss, axis=1)
        centred = loss - ratio(total, weights.sum())[:, None]
        return _Search(
            now.size + 1,
            fits,
            change,
            baseline,
            _put(now.losses, now.size, total[0]),
            _put(now.errors, now.size, jnp.sqrt(jnp.sum(weights * centred**2, axis=1))),
        )

    def promising(now: _Search) -> Array:
        stalled = now.size > jnp.argmin(now.losses) + _PATIENCE
        return (now.size < max_size) & ~(stalled & validate)

    start = _Search(jnp.zeros((), int), fits, rows, rows, sizes, jnp.zeros((max_size, 2)))
    end = jax.lax.while_loop(promising, grow, start)
    # Among many candidates, the best of the noise looks good in every fold.
    candidates = end.size + jnp.sum(end.fits.variance[-1] > _COLLINEAR)
    margins = jnp.sqrt(jnp.log(candidates)) / 4 * (end.errors[:, 0] + jnp.cumsum(end.errors[:, 1]))
    last = jnp.argmin(end.losses + margins) if validate else max_size
    chosen = jnp.where(jnp.arange(max_size) <= last, end.fits.chosen[-1], -1)
    picks = jax.nn.one_hot(chosen, empty.shape[-1], dtype=basis.dtype)
    places = jnp.append(jnp.arange(basis.shape[1]), basis.shape[1] + pairs[-1])
    return jnp.where(chosen >= 0, places[chosen], -1), _combine(picks, basis, products[-1]).T


def _add_column(
    fit: _Fit,
    share: Float[Array, " n"],
    basis: Float[Array, "n p"],
    products: Float[Array, "kept n"],
    place: Int[Array, ""],
) -> tuple[_Fit, Float[Array, " n"]]:
    """Add the column that explains most of the residual; return what it adds to each row's fit."""
    merit = jnp.where(fit.variance > _COLLINEAR, fit.score**2 / (fit.variance + _RARE), -1.0)
    best = jnp.where(place == 0, 0, jnp.argmax(merit))
    pick = jax.nn.one_hot(best, len(merit))
    variance, score = jnp.sum(pick * jnp.stack([fit.variance, fit.score]), axis=1)
    is_new = variance > _COLLINEAR
    inverse_norm = is_new * jax.lax.rsqrt(jnp.maximum(variance, _COLLINEAR))
    column = (pick - matmul(matmul(fit.factor, pick), fit.orthonormal)) * inverse_norm
    values = _combine(column, basis, products)
    overlap = _against(share * values, basis, products)
    coefficient = score * inverse_norm
    grown = _Fit(
        chosen=_put(fit.chosen, place, jnp.where(is_new, best, -1)),
        factor=_put(fit.factor, place, overlap),
        orthonormal=_put(fit.orthonormal, place, column),
        variance=fit.variance - overlap**2,
        score=fit.score - coefficient * overlap,
    )
    return grown, coefficient * values


def _combine(weights: Float[Array, "*k columns"], basis: Array, products: Array) -> Array:
    """A sum of the columns. They are kept apart, so that all fits share one copy of the basis."""
    additive, paired = jnp.split(weights, [basis.shape[1]], axis=-1)
    return inner(additive, basis) + matmul(paired, products)


def _against(rows: Float[Array, " n"], basis: Array, products: Array) -> Float[Array, " columns"]:
    return jnp.append(matmul(rows, basis), matmul(products, rows))


def _put(array: Array, place: Int[Array, ""], value: Array) -> Array:
    """`array.at[place].set(value)`, in a form that needs no kernel of its own under `vmap`."""
    return jnp.where((jnp.arange(len(array)) == place).reshape(-1, *[1] * value.ndim), value, array)
