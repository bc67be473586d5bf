"""Map each covariate through its quantiles to [0, 1], the same way in learning and predicting."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from fwpolicy.runtime.arrays import divide

_INTERVALS = 64


class Ranks(eqx.Module):
    """A function that is linear between the `knots`, and gives tied ones their middle rank."""

    knots: Float[Array, "knots columns"]
    rises: Float[Array, "knots-1 columns"]

    @staticmethod
    def of(sample: Float[Array, "rows columns"], counted: Bool[Array, " rows"]) -> "Ranks":
        ordered = jnp.sort(jnp.where(counted[:, None], sample, jnp.inf), axis=0)
        knots = ordered[jnp.arange(_INTERVALS + 1) * (counted.sum() - 1) // _INTERVALS]
        ranks = jnp.sign(knots[:, None] - knots).sum(axis=1)
        return Ranks(knots, divide(jnp.diff(ranks, axis=0), ranks[-1] - ranks[0], 0))

    def __call__(self, X: Float[Array, "rows columns"]) -> Float[Array, "rows columns"]:
        passed = divide(X[:, None] - self.knots[:-1], jnp.diff(self.knots, axis=0), 0)
        return (passed.clip(0, 1) * self.rises).sum(axis=1).clip(0, 1)


def standardise(
    columns: Float[Array, "rows columns"], weights: Float[Array, " rows"]
) -> Float[Array, "rows columns"]:
    """To mean 0 and variance 1, or to 0 where a column is constant or a row has no weight."""
    shares, counted = weights / weights.sum(), weights[:, None] > 0
    top = jnp.where(counted, columns, -jnp.inf).max(axis=0)
    span = top - jnp.where(counted, columns, jnp.inf).min(axis=0)
    # Squares of these can neither overflow nor vanish.
    scaled = divide(jnp.where(counted, columns - top, 0), span, 0)
    centred = counted * (scaled - shares @ scaled)
    return divide(centred, jnp.sqrt(shares @ centred**2), 0)
