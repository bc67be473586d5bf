"""Where the oracle starts. Its problem is not convex, so the starts decide what it can find."""

import itertools
from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from fwpolicy.frank_wolfe.rows import Rows, inner, matmul
from fwpolicy.frank_wolfe.settings import Settings

# Every feature has variance 1 here, so knots and slopes are in standard deviations.
_KNOTS = (-1.2, -0.6, 0.0, 0.6, 1.2)
_SLOPES = (2.0, 12.0)
_SHAPES = np.array([(-knot * slope, slope) for slope in _SLOPES for knot in _KNOTS])
_LINEAR_SLOPE = 2.0
_PAIR_OFFSET = 1.5  # away from 0, where an atom has the curvature that a product needs
_MINOR = 0.3  # a column with less than this share of the strongest pull stays out
_LEAST_VARIANCE = 1e-3


class Survey(eqx.Module):
    """The variances by which starts are judged. They are the same in every round."""

    steps: Float[Array, "shapes d"]
    squares: Float[Array, " d"]

    def __init__(self, rows: Rows) -> None:
        def variance(values: Float[Array, "n d"]) -> Float[Array, " d"]:
            return matmul(rows.weights, values**2) - matmul(rows.weights, values) ** 2

        self.steps = jnp.maximum(_map_steps(variance, rows), 0) + _LEAST_VARIANCE
        # The floor serves two-valued columns, whose square may be constant.
        self.squares = jnp.maximum(matmul(rows.weights, rows.tamed**4) - 1, 0.1)


def propose(
    rows: Rows,
    survey: Survey,
    residual: Float[Array, "lanes n"],
    toll: Float[Array, "lanes 1"],
    settings: Settings,
) -> Float[Array, "lanes candidates d"]:
    """For each lane: a linear atom, four atoms on one pair of columns, and a few steps."""
    pull = residual * rows.weights
    slopes = matmul(pull, rows.tamed)
    linear = unit(jnp.where(admitted(slopes, pull, rows, settings.selective), slopes, 0))
    steps = _steps(rows, survey, pull, toll, settings.oracle_starts)
    return jnp.hstack([_LINEAR_SLOPE * linear[:, None], _pairs(rows, survey, residual), steps])


def admitted(
    slopes: Float[Array, "*batch d"], pull: Float[Array, "*batch n"], rows: Rows, selective: bool
) -> Bool[Array, "*batch d"]:
    """The columns that may enter an atom, given their inner products `slopes` with `pull`.

    If `selective`, a column must also beat the largest product that unrelated columns would
    reach by chance: sqrt(2 log d) standard errors.
    """
    size = jnp.abs(slopes)
    bar = _MINOR * jnp.max(size, axis=-1, keepdims=True)
    if selective:
        varying = jnp.sum(rows.stretch > 0, dtype=size.dtype)
        chance = jnp.sqrt(2 * jnp.log(varying) * jnp.sum(pull**2, axis=-1, keepdims=True))
        bar = jnp.maximum(bar, chance)
    return (size > bar) | (np.arange(size.shape[-1]) == 0)


def unit(vectors: Float[Array, "*batch d"]) -> Float[Array, "*batch d"]:
    """Each vector at length 1, or 0 if it is 0."""
    return vectors / (jnp.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-18)


def _map_steps(function: Callable[[Float[Array, "n d"]], Array], rows: Rows) -> Array:
    """`function` of every column's step, for one shape of step at a time."""
    halves = (_SHAPES / 2).astype(rows.tamed.dtype)
    return jax.lax.map(lambda half: function(jnp.tanh(half[0] + half[1] * rows.tamed)), halves)


def _steps(
    rows: Rows,
    survey: Survey,
    pull: Float[Array, "lanes n"],
    toll: Float[Array, "lanes 1"],
    count: int,
) -> Float[Array, "lanes count d"]:
    """The best soft or sharp step in each of the `count` most promising columns."""
    products = _map_steps(partial(matmul, pull), rows)
    scores = (jnp.abs(products) - toll) * jax.lax.rsqrt(survey.steps[:, None])
    best = jnp.where(_covariates(rows), scores.max(axis=0), -jnp.inf)
    _, chosen = jax.lax.top_k(best, min(count, len(rows.columns)))
    shapes = jnp.asarray(_SHAPES, rows.columns.dtype)
    shape = shapes[jnp.take_along_axis(scores.argmax(axis=0), chosen, axis=1)]
    return shape[..., :1] * _axis(0, rows) + shape[..., 1:] * _axis(chosen, rows)


def _pairs(
    rows: Rows, survey: Survey, residual: Float[Array, "lanes n"]
) -> Float[Array, "lanes 4 d"]:
    """Atoms along both diagonals of the two columns that seem to interact most.

    A product of columns can be uncorrelated with every step, but the residual's size still
    varies with each of them. That finds the first column, and the product finds the second.
    """
    columns, allowed = rows.tamed, _covariates(rows)
    size = residual**2
    size = (size - rows.mean(size)[:, None]) * rows.weights
    varies = matmul(size, columns) ** 2 + matmul(size, columns**2) ** 2 / survey.squares
    first = _axis(jnp.argmax(jnp.where(allowed, varies, -1), axis=1), rows)
    products = jnp.abs(matmul(residual * rows.weights * inner(first, columns), columns))
    second = _axis(jnp.argmax(jnp.where(allowed & (first == 0), products, -1), axis=1), rows)
    signs = np.array(list(itertools.product((1, -1), repeat=2)), columns.dtype)
    offset = _PAIR_OFFSET * _axis(0, rows)
    return first[:, None] + signs[:, :1] * second[:, None] + signs[:, 1:] * offset


def _covariates(rows: Rows) -> Bool[Array, " d"]:
    return (rows.stretch > 0) & (np.arange(len(rows.stretch)) > 0)


def _axis(index: Array | int, rows: Rows) -> Float[Array, "*batch d"]:
    return jax.nn.one_hot(index, len(rows.columns), dtype=rows.columns.dtype)
