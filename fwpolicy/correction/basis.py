"""The columns that the sieve may choose from."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float


def cosine_basis(features: Float[ArrayLike, "n d"], degree: int = 3) -> Float[Array, "n p"]:
    """An intercept, then cos(πx) of every feature, then cos(2πx), and so on up to `degree`.

    A feature that is not a number counts as the median, 0.5.
    """
    first = jnp.cos(jnp.pi * jnp.clip(jnp.nan_to_num(jnp.asarray(features, float), nan=0.5), 0, 1))
    waves = [jnp.ones_like(first), first]
    while len(waves) <= degree:
        waves.append(2 * first * waves[-1] - waves[-2])
    return jnp.concatenate([jnp.ones((len(first), 1)), *waves[1 : degree + 1]], axis=1)
