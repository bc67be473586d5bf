"""Whether treatment still follows something that a basis of fixed size has no room for.

That is a code with many values, a slope within each value, or a short cycle. `fit` balances these.
Here they can only be seen, and the certificate withheld.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float

from fwpolicy.runtime.arrays import divide
from fwpolicy.traced.basis import chi_square_z
from fwpolicy.traced.features import standardise

_LEVEL = 0.002  # For the levels, and again for the cycles.
_NEGLIGIBLE = 0.01  # Of the treatment's unexplained variance.
_MOST_SLOPES = 24
_BINS = 4096

Rows = Float[Array, " rows"]


def is_left_over(
    X: Float[Array, "rows columns"], basis: Array, residuals: Rows, weights: Rows
) -> Bool[Array, ""]:
    """`residuals` are the treatment's. The basis has uncorrelated columns of mean square 1."""
    shares, lines = weights / weights.sum(), standardise(X, weights)
    pull = weights * (residuals - basis @ ((shares * residuals) @ basis))
    pulls = jnp.column_stack([pull, pull[:, None] * lines[:, :_MOST_SLOPES]])
    least = _NEGLIGIBLE / (shares @ shares)

    def unbalanced(column: tuple[Rows, Rows]) -> Array:
        z, excess = _levels(column[0], pulls)
        levels = (z > -ndtri(_LEVEL / z.size / X.shape[1])) & (excess > least)
        peak = _strongest_cycle(column[1], pull)
        return levels.any() | (peak > jnp.maximum(2 * np.log(_BINS * X.shape[1] / _LEVEL), least))

    return jax.lax.map(unbalanced, (X.T, lines.T)).any()


def _levels(column: Rows, pulls: Float[Array, "rows tests"]) -> tuple[Array, Array]:
    """The χ² of each pull's sums over tied values: as a z-score, and less its mean."""
    level = jnp.searchsorted(jnp.sort(column), column)
    powers = jnp.stack([pulls, pulls**2, pulls**4], axis=1)
    sums, squares, fourths = jax.ops.segment_sum(powers, level, len(column)).swapaxes(0, 1)
    # A level with few rows varies less than χ² does, and one with a single row not at all.
    variances = 2 * (1 - divide(fourths, squares**2, 1))
    shared = variances > 1e-3
    total, count = (shared * divide(sums**2, squares, 0)).sum(axis=0), shared.sum(axis=0)
    freedom = divide(2.0 * count**2, variances.sum(axis=0), 1).clip(1)
    return chi_square_z(divide(total, count, 0), freedom), total - count


def _strongest_cycle(column: Rows, pull: Rows) -> Array:
    """The periodogram's peak, as χ² on two degrees of freedom."""
    place = (divide(column - column.min(), jnp.ptp(column), 0) * (_BINS - 1)).round().astype(int)
    binned, squares = jax.ops.segment_sum(jnp.column_stack([pull, pull**2]), place, _BINS).T
    # Tied rows can all share a phase, which doubles the variance along it.
    variance = squares.sum() + abs(jnp.fft.fft(squares))
    return divide(2 * abs(jnp.fft.rfft(binned, 2 * _BINS)[:_BINS]) ** 2, variance, 0).max()
