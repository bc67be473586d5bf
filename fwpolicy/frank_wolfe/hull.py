"""The hull of the atoms x ↦ 2·expit(xθ) - 1 = tanh(xθ / 2), and a dictionary of them."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

_SATURATED = 40.0  # tanh(20) is 1 in float64


def matmul(left: Float[Array, "..."], right: Float[Array, "..."]) -> Float[Array, "..."]:
    """`left @ right` in full precision, which is not a GPU's default."""
    return jnp.matmul(left, right, precision=jax.lax.Precision.HIGHEST)


def inner(left: Float[Array, "*a k"], right: Float[Array, "b k"]) -> Float[Array, "*a b"]:
    """`left @ right.T` in full precision."""
    return jnp.einsum("...k,bk->...b", left, right, precision=jax.lax.Precision.HIGHEST)


def atom_values(
    thetas: Float[Array, "*atoms d"], columns: Float[Array, "d n"]
) -> Float[Array, "*atoms n"]:
    """Each atom at each row."""
    return jnp.tanh(matmul(thetas / 2, columns))


class Dictionary(eqx.Module):
    """The atoms found so far. The first is the constant 1, and free slots hold the atom 0."""

    thetas: Float[Array, "atoms d"]
    values: Float[Array, "atoms n"]
    gram: Float[Array, "atoms atoms"]

    @classmethod
    def start(cls, capacity: int, columns: Float[Array, "d n"]) -> Self:
        """A dictionary that holds the constant alone."""
        d, n = columns.shape
        first = (jnp.arange(capacity) == 0).astype(columns.dtype)[:, None]
        return cls(
            thetas=_SATURATED * first * (jnp.arange(d) == 0).astype(columns.dtype),
            values=jnp.broadcast_to(first, (capacity, n)),
            gram=first * first.T,
        )

    def add(
        self,
        slot: Int[Array, ""],
        thetas: Float[Array, "new d"],
        columns: Float[Array, "d n"],
        row_weights: Float[Array, " n"],
    ) -> Self:
        """Put new atoms in the slots from `slot` on."""
        put = jax.lax.dynamic_update_slice_in_dim
        new = atom_values(thetas, columns)
        values = put(self.values, new, slot, 0)
        products = inner(new * row_weights, values)
        gram = put(put(self.gram, products, slot, 0), products.T, slot, 1)
        return type(self)(put(self.thetas, thetas, slot, 0), values, gram)
