"""The rows in the solver's own layout. Every step is a sum over them."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_FAR = 8.0  # in units of a scaled feature: a value beyond this is an outlier
_FLAT = 1e-4  # a scaled feature that varies less than this is constant


def matmul(left: Float[Array, "..."], right: Float[Array, "..."]) -> Float[Array, "..."]:
    """`left @ right` in full precision, which is not a GPU's default."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)


def inner(left: Float[Array, "*a k"], right: Float[Array, "b k"]) -> Float[Array, "*a b"]:
    """`left @ right.T` in full precision, which is slow on a CPU if `right` is large."""
    return jnp.einsum("...k,bk->...b", left, right, precision=jax.lax.Precision.HIGHEST)


class Rows(eqx.Module):
    """The data, with every feature but the intercept at mean 0 and variance 1 (or all 0).

    `tamed` is `columns.T` with its outliers pulled in. Atoms are evaluated on `columns`; search
    directions come from `tamed`, so that one wild row cannot steer them.
    """

    columns: Float[Array, "d n"]
    tamed: Float[Array, "n d"]
    contrasts: Float[Array, "contrasts n"]
    weights: Float[Array, " n"]
    shift: Float[Array, " d"]
    stretch: Float[Array, " d"]

    def __init__(
        self,
        features: Float[Array, "n d"],
        contrasts: Float[Array, "n contrasts"],
        weights: Float[Array, " n"],
    ) -> None:
        self.weights = weights / jnp.sum(weights)
        self.contrasts = jnp.where(weights > 0, contrasts.T, 0)
        tamed = jnp.clip(features, -_FAR, _FAR)
        self.shift = jnp.where(np.arange(tamed.shape[1]) > 0, matmul(self.weights, tamed), 0)
        tamed = tamed - self.shift
        spread = jnp.sqrt(matmul(self.weights, tamed**2))
        self.stretch = jnp.where(spread > _FLAT, 1 / jnp.maximum(spread, _FLAT), 0)
        self.tamed = tamed * self.stretch
        self.columns = (features.T - self.shift[:, None]) * self.stretch[:, None]

    def mean(self, values: Float[Array, "*batch n"]) -> Float[Array, "*batch"]:
        """The weighted mean over the rows."""
        return matmul(values, self.weights)

    def for_features(self, thetas: Float[Array, "*atoms d"]) -> Float[Array, "*atoms d"]:
        """The same atoms as functions of the features that were given."""
        thetas = thetas * self.stretch
        return thetas.at[..., 0].add(-matmul(thetas, self.shift))

    def for_columns(self, thetas: Float[Array, "*atoms d"]) -> Float[Array, "*atoms d"]:
        """The inverse of `for_features`. A constant feature's part goes to the intercept."""
        thetas = thetas.at[..., 0].add(matmul(thetas, self.shift))
        return jnp.where(self.stretch > 0, thetas / jnp.where(self.stretch > 0, self.stretch, 1), 0)
