"""Where the oracle starts. Its problem is not convex, so the starts decide what it can find."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from fwpolicy.frank_wolfe.rows import Rows, inner, matmul

# Every feature has variance 1 here, so knots and slopes are in standard deviations.
_KNOTS = (-1.2, -0.6, 0.0, 0.6, 1.2)
_SLOPES = (2.0, 12.0)
_LINEAR_SLOPE = 2.0
_PAIR_OFFSET = 1.5  # away from 0, where an atom has the curvature that a product needs
_MINOR = 0.3  # a column with less than this share of the strongest pull stays out
_LEAST_VARIANCE = 1e-3


def propose(
    rows: Rows,
    residual: Float[Array, "lanes n"],
    toll: Float[Array, "lanes 1"],
    count: int,
    selective: bool,
) -> Float[Array, "lanes candidates d"]:
    """For each lane: a linear atom, four atoms on one pair of columns, and `count` steps."""
    pull = residual * rows.weights
    slopes = inner(pull, rows.tamed)
    linear = _LINEAR_SLOPE * unit(jnp.where(admitted(slopes, pull, rows, selective), slopes, 0))
    return jnp.concatenate(
        [linear[:, None], _pairs(rows, residual), _steps(rows, pull, toll, count)], axis=1
    )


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


def _steps(
    rows: Rows, pull: Float[Array, "lanes n"], toll: Float[Array, "lanes 1"], count: int
) -> Float[Array, "lanes count d"]:
    """The best soft or sharp step in each of the `count` most promising columns."""
    d, dtype = len(rows.columns), rows.columns.dtype
    shapes = jnp.asarray([(-knot * slope, slope) for slope in _SLOPES for knot in _KNOTS], dtype)

    def screen(shape: Float[Array, " 2"]) -> Float[Array, "lanes d"]:
        values = jnp.tanh((shape[0] + shape[1] * rows.columns) / 2)
        variance = jnp.maximum(rows.mean(values**2) - rows.mean(values) ** 2, 0)
        return (jnp.abs(inner(pull, values)) - toll) * jax.lax.rsqrt(variance + _LEAST_VARIANCE)

    scores = jax.lax.map(screen, shapes)
    _, chosen = jax.lax.top_k(
        jnp.where(_covariates(rows), scores.max(axis=0), -jnp.inf), min(count, d)
    )
    shape = shapes[jnp.take_along_axis(scores.argmax(axis=0), chosen, axis=1)]
    return shape[..., :1] * _axis(0, rows) + shape[..., 1:] * _axis(chosen, rows)


def _pairs(rows: Rows, residual: Float[Array, "lanes n"]) -> Float[Array, "lanes 4 d"]:
    """Atoms along both diagonals of the two columns that seem to interact most.

    A product of columns can be uncorrelated with every step, but the residual's size still
    varies with each of them. That finds the first column, and the product finds the second.
    """
    columns, allowed = rows.tamed, _covariates(rows)
    size = residual**2
    size = (size - rows.mean(size)[:, None]) * rows.weights
    # The floor serves two-valued columns, whose square may be constant.
    spread = jnp.maximum(rows.mean(columns**4) - 1, 0.1)
    varies = inner(size, columns) ** 2 + inner(size, columns**2) ** 2 / spread
    first = _axis(jnp.argmax(jnp.where(allowed, varies, -1), axis=1), rows)
    products = jnp.abs(inner(residual * rows.weights * matmul(first, columns), columns))
    second = _axis(jnp.argmax(jnp.where(allowed & (first == 0), products, -1), axis=1), rows)
    signs = np.array(list(itertools.product((1, -1), repeat=2)), columns.dtype)
    offset = _PAIR_OFFSET * _axis(0, rows)
    return first[:, None] + signs[:, :1] * second[:, None] + signs[:, 1:] * offset


def _covariates(rows: Rows) -> Bool[Array, " d"]:
    return (rows.stretch > 0) & (np.arange(len(rows.stretch)) > 0)


def _axis(index: Array | int, rows: Rows) -> Float[Array, "*batch d"]:
    return jax.nn.one_hot(index, len(rows.columns), dtype=rows.columns.dtype)
