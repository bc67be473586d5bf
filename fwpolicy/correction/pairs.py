"""Screen the products of two features' cosines, which are too many to hold as columns."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe.rows import inner, matmul

_MOST_FEATURES = 24
_KEPT = 4
_AMPLE_VARIANCE = 0.4  # An evenly spread feature's cosine has 0.5.


def screen_pairs(
    waves: Float[Array, "n d"], shares: Float[Array, "fits n"], pulls: Float[Array, "fits n"]
) -> tuple[Float[Array, "fits kept n"], Int[Array, "fits kept"]]:
    """Each fit's few best products, by its own rows alone, and their places among all pairs.

    `shares` are each fit's row weights, which sum to 1, and `pulls` its weighted residuals. In a
    wide table, only the first features that vary amply are paired.
    """
    total, by_feature = waves.shape[1], waves.T
    if total < 2:
        return jnp.zeros((len(shares), 0, len(waves))), jnp.zeros((len(shares), 0), int)
    squares = matmul(shares, waves**2)
    variance = squares[-1] - matmul(shares[-1], waves) ** 2
    features, count = jnp.arange(total), min(total, _MOST_FEATURES)
    if total > count:
        features = jnp.sort(jax.lax.top_k(jnp.minimum(variance, _AMPLE_VARIANCE), count)[1])
        by_feature = by_feature[features]
    varies, sizes = variance[features] > 1e-3, squares[:, features] + 1e-3
    centred = pulls - shares * pulls.sum(axis=1, keepdims=True)
    scores = jax.lax.map(lambda pull: inner(by_feature * pull, by_feature), centred)
    merit = scores**2 / (sizes[:, None] * sizes[..., None])
    merit = jnp.where(jnp.triu(jnp.outer(varies, varies), 1), merit, -1.0).reshape(len(shares), -1)
    best, found = jax.lax.top_k(merit, min(_KEPT, count * (count - 1) // 2))
    first, second = jnp.divmod(found, count)
    columns = by_feature[first] * by_feature[second] * (best >= 0)[..., None]
    first, second = features[first], features[second]
    return columns, first * (2 * total - first - 3) // 2 + second - 1
