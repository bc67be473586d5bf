"""A dictionary of atoms, within whose hull the weights are solved."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe.family import Family
from fwpolicy.frank_wolfe.linalg import eigh
from fwpolicy.frank_wolfe.rows import Rows, inner, matmul

_SATURATED = 40.0  # tanh(20) is 1 in float64


class Dictionary(eqx.Module):
    """The atoms found so far, and their Gram matrix with its eigenvalues and eigenvectors.

    The first atom is the constant 1. Free slots hold the function 0. `by_row` is
    `values.T`, kept because sums over many rows are up to ten times faster from that layout.
    """

    thetas: Float[Array, "atoms *indices d"]
    values: Float[Array, "atoms n"]
    by_row: Float[Array, "n atoms"]
    gram: Float[Array, "atoms atoms"]
    eigenvalues: Float[Array, " atoms"]
    eigenvectors: Float[Array, "atoms atoms"]
    family: Family = eqx.field(static=True)

    @classmethod
    def start(cls, capacity: int, rows: Rows, family: Family) -> Self:
        """A dictionary that holds the constant alone."""
        (d, n), dtype = rows.columns.shape, rows.columns.dtype
        first = jnp.eye(capacity, 1, dtype=dtype)
        thetas = np.zeros((capacity, *family.shape, d), dtype)
        thetas[0, ..., 0] = _SATURATED
        return cls(
            thetas=jnp.asarray(thetas),
            values=jnp.broadcast_to(first, (capacity, n)),
            by_row=jnp.broadcast_to(first.T, (n, capacity)),
            gram=first * first.T,
            eigenvalues=first[:, 0],
            eigenvectors=jnp.eye(capacity, dtype=dtype),
            family=family,
        )

    def add(
        self, slot: Int[Array, ""] | int, thetas: Float[Array, "new *indices d"], rows: Rows
    ) -> Self:
        """Put new atoms in the slots from `slot` on."""
        put = jax.lax.dynamic_update_slice_in_dim
        new = self.family.values(thetas, rows.columns)
        values, by_row = put(self.values, new, slot, 0), put(self.by_row, new.T, slot, 1)
        products = matmul(new * rows.weights, by_row)
        gram = put(put(self.gram, products, slot, 0), products.T, slot, 1)
        eigenvalues, eigenvectors = eigh(gram)
        thetas = put(self.thetas, thetas, slot, 0)
        return type(self)(
            thetas, values, by_row, gram, jnp.maximum(eigenvalues, 0), eigenvectors, self.family
        )

    def regress(
        self, products: Float[Array, "*lanes atoms"], ridge: Float[Array, "lanes 1"] | float
    ) -> Float[Array, "*lanes atoms"]:
        """`products @ inverse(gram + ridge · I)`, where each lane may have its own ridge."""
        rotated = matmul(products, self.eigenvectors)
        return inner(rotated / (self.eigenvalues + ridge), self.eigenvectors)
