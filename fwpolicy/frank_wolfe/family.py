"""Families of atoms. An atom is a bounded function of one or more linear indices xθ."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.rows import matmul

_MOST_STARTS = 64


@dataclass(frozen=True)
class Family:
    """The atoms x ↦ atom(xθ₁, …, xθₖ) with k = `indices`, their negatives, and the constants ±1.

    Attributes:
        atom: an elementwise JAX function of k arrays, with values in [-1, 1]. The oracle follows
            its gradient. An index starts with a spread of 1 to 12, so it should bend on that scale.
        indices: how many indices an atom has. Each has its own θ, with an intercept.
    """

    atom: Callable[..., Array]
    indices: int = 1

    def __post_init__(self) -> None:
        if not callable(self.atom):
            raise ValueError(f"`atom` must be a function, not {self.atom!r}.")
        if not isinstance(self.indices, Integral) or self.indices < 1:
            raise ValueError(
                f"`indices` must be a whole number of at least 1, not {self.indices!r}."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes of one atom's θ, before that of the features."""
        return (self.indices,)

    def values(self, thetas: Array, columns: Float[Array, "d n"]) -> Float[Array, "*atoms n"]:
        """Each atom at each row."""
        return self._at(matmul(thetas, columns))

    def pull_back(self, pull: Array, thetas: Array, columns: Array, values: Array) -> Array:
        """`pull` times a positive multiple of the `values`' derivative in each row's indices."""
        return jax.vjp(self._at, matmul(thetas, columns))[1](pull)[0]

    def starts(self, proposed: Float[Array, "lanes candidates d"]) -> Array:
        """Atoms whose indices are the `proposed` ones or their negatives, in many combinations."""
        pool = jnp.hstack([proposed, -proposed])
        size = pool.shape[1]
        count = size**self.indices
        # A stride near the golden ratio spreads a few of the combinations evenly over them all.
        stride = 1 if count <= _MOST_STARTS else int(0.618 * count) // size * size + 1
        chosen = [k * stride % count for k in range(min(count, _MOST_STARTS))]
        return pool[
            :, np.array([[k // size**i % size for i in range(self.indices)] for k in chosen])
        ]

    def _at(self, indices: Float[Array, "*atoms indices n"]) -> Float[Array, "*atoms n"]:
        return jnp.clip(self.atom(*jnp.unstack(indices, axis=-2)), -1, 1).astype(indices.dtype)


def atom_values(
    thetas: Float[Array, "*atoms d"], columns: Float[Array, "d n"]
) -> Float[Array, "*atoms n"]:
    """Each atom of the default family, 2·expit(xθ) - 1 = tanh(xθ / 2), at each row."""
    return jnp.tanh(matmul(thetas / 2, columns))


def _tanh(index: Array) -> Array:
    return jnp.tanh(index / 2)


class _Tanh(Family):
    """The default needs no axis for its one index, and no negative starts, as it is odd."""

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    def values(self, thetas: Array, columns: Array) -> Array:
        return atom_values(thetas, columns)

    def pull_back(self, pull: Array, thetas: Array, columns: Array, values: Array) -> Array:
        return pull * (1 - values**2)

    def starts(self, proposed: Array) -> Array:
        return proposed


TANH: Family = _Tanh(_tanh)
