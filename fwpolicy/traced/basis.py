"""What estimated weights must balance: every covariate, and a few shapes that predict treatment."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.special import ndtri

from fwpolicy.correction.basis import cosine_basis
from fwpolicy.runtime.arrays import divide
from fwpolicy.traced.features import standardise

_WAVES, _SHAPES, _LEVEL = 24, 12, 0.025
_SIDE = 8  # A block has its square of columns.
_MOST_COLUMNS_FOR_TRIPLES = 24
_COLLINEAR = 1e-4

Columns = Float[Array, "rows columns"]
Rows = Float[Array, " rows"]


def find_basis(
    X: Columns, features: Columns, treatment: Rows, chance: Rows, weights: Rows
) -> Columns:
    """Uncorrelated columns of mean square 1, the constant first, with 0 for any not used.

    Beyond the covariates themselves, a shape is kept only if it follows the treatment's residual
    more closely than the search for it can explain.
    """
    shares, pull = weights / weights.sum(), weights * (treatment - chance)
    lines = standardise(X, weights)
    apart = _whiten(lines, shares)
    shapes = _single_shapes(jnp.hstack([lines, apart]), features, pull, shares)
    block = _block(features, pull, weights**2 * chance * (1 - chance))
    others = standardise(jnp.hstack([shapes, block]), weights)
    return _whiten(jnp.hstack([jnp.ones((len(X), 1)), apart, others]), shares)


def _single_shapes(lines: Columns, features: Columns, pull: Rows, shares: Rows) -> Columns:
    """Cosines of a column's rank, and products of two `lines` or of three of the first half."""
    waves = cosine_basis(features, _WAVES)[:, 1:]
    columns = features.shape[1]
    first, second = np.triu_indices(columns * (columns <= _MOST_COLUMNS_FOR_TRIPLES), 1)
    left = jnp.hstack([lines, lines[:, first] * lines[:, second]])
    waves -= shares @ waves
    scores = jnp.append(pull @ waves, (left.T * pull) @ lines)
    variances = jnp.append(pull**2 @ waves**2, (left.T * pull) ** 2 @ lines**2)
    z, best = jax.lax.top_k(divide(abs(scores), jnp.sqrt(variances), 0), _SHAPES)
    one, other = jnp.divmod((best - waves.shape[1]).clip(0), lines.shape[1])
    wave = waves[:, best.clip(max=waves.shape[1] - 1)]
    shapes = jnp.where(best < waves.shape[1], wave, left[:, one] * lines[:, other])
    return shapes * (z > -ndtri(_LEVEL / 2 / len(scores)))


def _block(features: Columns, pull: Rows, variance: Rows) -> Columns:
    """Cosines that span one column's fine cells, as for a site's code, or two columns' coarse ones.

    The cells are tested, by chi-square.
    """
    rows, columns = features.shape
    cell = (features * _SIDE**2).astype(int).clip(max=_SIDE**2 - 1)
    coarse, within = (jax.nn.one_hot(part, _SIDE) for part in jnp.divmod(cell, _SIDE))
    flat = coarse.reshape(rows, -1)

    def by_cell(values: Rows) -> Float[Array, "columns side columns side"]:
        """A column's fine cells stand where it meets itself."""
        pairs = ((flat.T * values) @ flat).reshape(columns, _SIDE, columns, _SIDE)
        fine = jnp.einsum("ija,ijb->jab", coarse * values[:, None, None], within)
        return jnp.where(np.eye(columns)[:, None, :, None], fine[:, :, None], pairs)

    sums, sizes = by_cell(pull), by_cell(variance)
    freedom = (sizes > 0).sum(axis=(1, 3))
    mean_square = divide(sums**2, sizes, 0).sum(axis=(1, 3)) / freedom
    z = chi_square_z(mean_square, freedom)
    one, other = jnp.unravel_index(z.argmax(), z.shape)
    slow, fast = np.divmod(np.arange(1, _SIDE**2), _SIDE)
    first, second = np.pi * features[:, one, None], np.pi * features[:, other, None]
    of_pair = jnp.cos(slow * first) * jnp.cos(fast * second)
    waves = jnp.where(one == other, jnp.cos((slow * _SIDE + fast) * first), of_pair)
    return waves * (z.max() > -ndtri(_LEVEL / (columns * (columns + 1) / 2)))


def chi_square_z(mean_square: Array, freedom: Array) -> Array:
    """Wilson and Hilferty's normal score for a χ² divided by its degrees of freedom."""
    return (jnp.cbrt(mean_square) - 1 + 2 / (9 * freedom)) * jnp.sqrt(4.5 * freedom)


def _whiten(columns: Columns, shares: Rows) -> Columns:
    """Gram-Schmidt, which drops a column that the ones before it all but explain."""
    gram, size = (columns.T * shares) @ columns, columns.shape[1]

    def step(k: Array, mix: Array) -> Array:
        overlaps = mix[:, k] @ gram @ mix
        scale = jnp.where(overlaps[k] > _COLLINEAR, jax.lax.rsqrt(overlaps[k]), 0)
        later = jnp.where(jnp.arange(size) > k, overlaps * scale**2, 0)
        return (mix - jnp.outer(mix[:, k], later)).at[:, k].multiply(scale)

    return columns @ jax.lax.fori_loop(0, size, step, jnp.eye(size))
