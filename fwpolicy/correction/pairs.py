"""Screen the products of two features' cosines, which are too many to hold as columns."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe.rows import inner, matmul

_MOST_FEATURES = 48
_KEPT = 4


def screen_pairs(
    waves: Float[Array, "n d"], shares: Float[Array, "fits n"], pulls: Float[Array, "fits n"]
) -> tuple[Float[Array, "n fits*kept"], Int[Array, " fits*kept"]]:
    """Each fit's few best products, by its own rows alone, and their places among all pairs.

    `shares` are each fit's row weights, which sum to 1, and `pulls` its weighted residuals. In a
    wide table, only the features that vary most are paired.
    """
    total = waves.shape[1]
    variance = matmul(shares[-1], waves**2) - matmul(shares[-1], waves) ** 2
    features = jnp.sort(jax.lax.top_k(variance, min(total, _MOST_FEATURES))[1])
    count = len(features)
    by_feature = inner(jax.nn.one_hot(features, total, dtype=waves.dtype), waves)
    varies = variance[features] > 1e-3
    allowed = jnp.triu(jnp.outer(varies, varies), 1)

    def best(share: Float[Array, " n"], pull: Float[Array, " n"]) -> Int[Array, " kept"]:
        score = inner(by_feature * (pull - share * pull.sum()), by_feature)
        size = matmul(by_feature**2, share) + 1e-3
        merit = jnp.where(allowed, score**2 / jnp.outer(size, size), -1.0)
        top, where = jax.lax.top_k(merit.ravel(), min(_KEPT, count * (count - 1) // 2))
        return jnp.where(top >= 0, where, -1)

    found = jax.lax.map(lambda each: best(*each), (shares, pulls)).ravel()
    first, second = jnp.divmod(found, count)
    columns = by_feature[first] * by_feature[second] * (found >= 0)[:, None]
    first, second = features[first], features[second]
    return columns.T, first * (2 * total - first - 3) // 2 + second - 1
