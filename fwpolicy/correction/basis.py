"""The columns that the sieve may choose from."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from fwpolicy.correction.evidence import ratio


def cosine_basis(features: Float[ArrayLike, "n d"], degree: int = 3) -> Float[Array, "n p"]:
    """An intercept, then cos(πx) of every feature, then cos(2πx), and so on up to `degree`.

    A feature that is not a number counts as the median, 0.5.
    """
    first = jnp.cos(jnp.pi * jnp.clip(jnp.nan_to_num(jnp.asarray(features, float), nan=0.5), 0, 1))
    waves = [jnp.ones_like(first), first]
    while len(waves) <= degree:
        waves.append(2 * first * waves[-1] - waves[-2])
    return jnp.concatenate([jnp.ones((len(first), 1)), *waves[1 : degree + 1]], axis=1)


def quantiles(X: Float[Array, "n d"], weights: Float[Array, " n"]) -> Float[Array, "n d"]:
    """Map each column to its weighted mid-ranks in [0, 1]. NaN stays NaN."""

    def rank(column: Float[Array, " n"]) -> Float[Array, " n"]:
        missing = jnp.isnan(column)
        values, counts = jax.lax.sort((column, jnp.where(missing, 0.0, weights)), num_keys=1)
        below = jnp.cumulative_sum(counts, include_initial=True)
        low, high = (below[jnp.searchsorted(values, column, side)] for side in ("left", "right"))
        return jnp.where(missing, jnp.nan, ratio(low + high, 2 * below[-1]))

    return jax.vmap(rank, in_axes=1, out_axes=1)(X)
