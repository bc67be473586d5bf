"""The default learner: a sparse GLM on polynomials, steps and products, with fixed shapes.

Each coefficient has a spike-and-slab prior. Ridge regressions alternate with retuning each penalty
to shrink as that prior would. They are solved by conjugate gradients, which are products with one
matrix that every fold shares.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from fwpolicy.runtime.arrays import divide
from fwpolicy.traced.features import standardise

_ROUNDS, _GRADIENT_STEPS = 8, 4
_SLABS = np.array([0.0, 0.07, 0.25, 0.9]) ** 2
_SLAB_SHARES = np.array([0.3, 0.5, 0.2])
_MOST_COLUMNS_FOR_PRODUCTS = 24
_CUTS = np.arange(1, 10) / 10
# The prior chance that a term matters, by kind: (on both arms alike, on the contrast).
_LINEAR, _QUADRATIC, _CUBIC = (0.3, 0.1), (0.08, 0.025), (0.03, 0.01)
_STEP, _PRODUCT = (0.005, 0.003), (0.02, 0.006)
_INTERCEPT_VARIANCE = 10.0

Rows = Float[Array, " rows"]
Coefficients = Float[Array, "blocks terms"]


def sparse_learner(
    key: PRNGKeyArray,
    X: Float[Array, "rows columns"],
    treatment: Rows,
    response: Rows,
    weights: Rows,
) -> Float[Array, "rows 2"]:
    """Each row's mean response under control and under treatment. The `key` is not used."""
    terms, chances = _terms(X)
    share = jnp.average(treatment, weights=weights)
    blocks = jnp.stack([jnp.ones_like(treatment), treatment - share])
    predict = _fit(terms, chances, blocks, response, weights)
    return jnp.stack([predict(jnp.array([[1], [arm - share]])) for arm in (0, 1)], axis=1)


def sparse_propensity(
    key: PRNGKeyArray, X: Float[Array, "rows columns"], treatment: Rows, weights: Rows
) -> Rows:
    terms, chances = _terms(X)
    return _fit(terms, chances[:1], jnp.ones((1, len(X))), treatment, weights)(jnp.ones((1, 1)))


def _terms(X: Float[Array, "rows columns"]) -> tuple[Float[Array, "terms rows"], np.ndarray]:
    """The intercept and the other terms, with their prior chances by block."""
    columns, centred = X.shape[1], X - X.mean(axis=0)
    # A rare indicator keeps a small variance, so that the prior is on the size of its effect.
    lines = centred / jnp.maximum(centred.std(axis=0), 0.28)
    curved = ((X > 0.001) & (X < 0.999)).mean(axis=0) > 0.1
    # Legendre's polynomials are uncorrelated on ranks.
    u = 2 * X - 1
    shapes = [u**2, 5 * u**3 - 3 * u, *((cut < X).astype(X.dtype) for cut in _CUTS)]
    curves = standardise(jnp.hstack(shapes), jnp.ones(len(X))) * jnp.tile(curved, len(shapes))
    left, right = np.triu_indices(columns * (columns <= _MOST_COLUMNS_FOR_PRODUCTS), 1)
    terms = jnp.hstack([jnp.ones((len(X), 1)), lines, curves, lines[:, left] * lines[:, right]])
    # However wide the study, only a handful of its terms are expected to matter.
    by_column = np.repeat([_LINEAR, _QUADRATIC, _CUBIC, *[_STEP] * len(_CUTS)], columns, axis=0)
    by_pair = np.tile(_PRODUCT, (len(left), 1)) / max(len(left) / 45, 1) ** 0.75
    return terms.T, np.vstack([(1, 1), by_column / max(columns / 10, 1) ** 0.5, by_pair]).T


def _fit(
    terms: Float[Array, "terms rows"],
    chances: Float[np.ndarray, "blocks terms"],
    blocks: Float[Array, "blocks rows"],
    response: Rows,
    weights: Rows,
) -> Callable[[Float[Array, "blocks 1"]], Rows]:
    """A response in [0, 1] has the logistic link. Any other should have a variance near 1."""
    bounded = ((response >= 0) & (response <= 1)).all()
    weights = weights * weights.sum() / (weights**2).sum()
    columns = jax.lax.optimization_barrier(terms.T)
    prior = np.stack([1 - chances, *np.multiply.outer(_SLAB_SHARES, chances)])

    def combine(own: Array, coefficients: Coefficients) -> Rows:
        # Fused with the product, a sum over this short axis is many times slower on a CPU.
        return jnp.asarray(sum(own * jax.lax.optimization_barrier(coefficients @ terms)))

    def correlate(by_block: Array) -> Coefficients:
        return jax.lax.optimization_barrier(by_block) @ columns

    def mean_at(own: Array, coefficients: Coefficients) -> Rows:
        predictor = combine(own, coefficients)
        return jnp.where(bounded, jax.nn.sigmoid(predictor), predictor / 2)

    def retune(_: int, state: tuple[Coefficients, Coefficients]) -> tuple[Array, Array]:
        coefficients, variance = state
        mean = mean_at(blocks, coefficients)
        noise = jnp.maximum(jnp.average((response - mean) ** 2, weights=weights), 0.01)
        curvature = weights * jnp.where(bounded, mean * (1 - mean) + 1e-4, 1 / (4 * noise))
        pull = weights * (response - mean) / jnp.where(bounded, 1, 2 * noise)
        information = (curvature * blocks**2) @ columns**2 + 1e-6
        gradient = correlate(pull * blocks)
        wanted = _ridge_variance(gradient + information * coefficients, information, prior)
        variance = jnp.sqrt(variance * wanted).at[:, 0].set(_INTERCEPT_VARIANCE)

        def hessian(step: Coefficients) -> Coefficients:
            return correlate(curvature * combine(blocks, step) * blocks) + step / variance

        step = _solve(hessian, gradient - coefficients / variance, information + 1 / variance)
        # A long step can overshoot where events are rare.
        reach = jnp.where(bounded, jnp.sqrt((step**2).sum()), 0)
        return coefficients + step / jnp.maximum(reach / 1.5, 1), variance

    level = ((weights @ response + 0.5) / (weights.sum() + 1)).clip(1e-6, 1 - 1e-6)
    intercept = jnp.where(bounded, jax.scipy.special.logit(level), 0)
    start = jnp.zeros(chances.shape).at[0, 0].set(intercept), jnp.asarray(0.1 * chances)
    coefficients = jax.lax.fori_loop(0, _ROUNDS, retune, start)[0]
    return lambda own: mean_at(own, coefficients)


def _ridge_variance(score: Array, information: Array, prior: np.ndarray) -> Array:
    """The variance of the normal prior that shrinks each term as the mixture does."""
    signal = _SLABS[:, None, None] * information
    evidence = (signal / (1 + signal) * score**2 / information - jnp.log1p(signal)) / 2
    kept = jax.nn.softmax(evidence + np.log(prior.clip(1e-30)), axis=0) / (1 + signal)
    return (kept * _SLABS[:, None, None]).sum(axis=0) / kept.sum(axis=0) + 1e-8


def _solve(product: Callable[[Array], Array], right: Array, diagonal: Array) -> Array:
    """A few steps of conjugate gradients, preconditioned by the system's `diagonal`."""

    def step(_: int, state: tuple[Array, ...]) -> tuple[Array, ...]:
        solution, residual, direction, before = state
        size = (residual**2 / diagonal).sum()
        direction = residual / diagonal + divide(size, before, 0) * direction
        moved = product(direction)
        length = divide(size, (direction * moved).sum(), 0)
        return solution + length * direction, residual - length * moved, direction, size

    zero = jnp.zeros_like(right)
    return jax.lax.fori_loop(0, _GRADIENT_STEPS, step, (zero, right, zero, zero.sum()))[0]
