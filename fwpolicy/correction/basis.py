"""The columns that the sieve may choose from."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from fwpolicy.correction.evidence import ratio
from fwpolicy.frank_wolfe.inputs import Numbers
from fwpolicy.runtime.forks import needs_jax

_MOST_SORTED = 16_384
_SAMPLE = 1_000


@needs_jax
def cosine_basis(
    features: Float[ArrayLike, "n d"], degree: int = 3, pairs: bool = True
) -> Float[Array, "n p"]:
    """An intercept, then cos(πx) of every feature, then cos(2πx), and so on up to `degree`.

    With `pairs`, the products of two features' cos(πx) follow, in the order of `triu_indices`.
    A feature that is not a number counts as the median, 0.5.
    """
    first = jnp.cos(jnp.pi * jnp.clip(jnp.nan_to_num(jnp.asarray(features, float), nan=0.5), 0, 1))
    # Left to itself, the compiler takes the cosine again for every frequency and every use.
    first = jax.lax.optimization_barrier(first.T)
    waves = [jnp.ones_like(first), first]
    while len(waves) <= degree:
        waves.append(2 * first * waves[-1] - waves[-2])
    left, right = np.triu_indices(len(first) if pairs and degree else 0, 1)
    products = [first[left] * first[right]] if len(left) else []
    return jnp.concatenate([jnp.ones((1, first.shape[1])), *waves[1 : degree + 1], *products]).T


def keep_order(X: Numbers) -> Numbers:
    """X in JAX's precision, with ranks for any column whose values that would merge."""
    if not isinstance(X, np.ndarray):
        return X
    with np.errstate(over="ignore"):
        rounded = X.astype(jnp.result_type(float))
    sample = np.s_[:: 1 + len(X) // _SAMPLE]
    before, after = (np.sort(each[sample], axis=0) for each in (X, rounded))
    merged = (before[1:] > before[:-1]) & (after[1:] == after[:-1])
    for j in np.flatnonzero(merged.any(axis=0)):
        ranks = np.unique(X[:, j], return_inverse=True)[1]
        rounded[:, j] = np.where(np.isnan(X[:, j]), np.nan, ranks)
    return rounded


def quantiles(X: Float[Array, "n d"], weights: Float[Array, " n"]) -> Float[Array, "n d"]:
    """Map each column to its weighted mid-ranks in [0, 1]. NaN stays NaN.

    Many rows are ranked against a sample of them, since sorting would gather rows that are sharded.
    """
    rows, counts = (slice(None), weights) if len(X) <= _MOST_SORTED else _thin(weights)

    def rank(column: Float[Array, " n"], known: Float[Array, " m"]) -> Float[Array, " n"]:
        values, sizes = jax.lax.sort((known, jnp.where(jnp.isnan(known), 0.0, counts)), num_keys=1)
        below = jnp.cumulative_sum(sizes, include_initial=True)
        before_ties = below[jnp.searchsorted(values, values, "left")]
        end = jnp.searchsorted(values, column, "right")
        low = jnp.where(values[end - 1] == column, before_ties[end - 1], below[end])
        return jnp.where(jnp.isnan(column), jnp.nan, ratio(low + below[end], 2 * below[-1]))

    return jax.vmap(rank, in_axes=1, out_axes=1)(X, X[rows])


def _thin(weights: Float[Array, " n"]) -> tuple[Int[Array, " m"], Float[Array, " m"]]:
    """Deal the rows that count into piles. Draw one from each by weight, with the pile's weight."""
    number = jnp.cumsum(weights > 0)
    pile, keys = (
        number % _MOST_SORTED,
        jax.vmap(partial(jax.random.fold_in, jax.random.key(0)))(number),
    )
    luck = weights * jnp.exp(jax.vmap(jax.random.gumbel)(keys))
    drawn = luck == jax.ops.segment_max(luck, pile, _MOST_SORTED)[pile]
    chosen = jax.ops.segment_max(jnp.arange(len(weights)) * drawn, pile, _MOST_SORTED)
    return chosen.clip(0), jax.ops.segment_sum(weights, pile, _MOST_SORTED)
