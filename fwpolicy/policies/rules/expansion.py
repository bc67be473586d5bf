"""Functions of the features that can be saved: sums of atoms and of products."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.products import Columns, Product
from fwpolicy.runtime.arrays import chunks, namespace, put
from fwpolicy.study.scales import Scales

_CELLS = 65_536  # rows × atoms at once, which stays in the processor's cache
_ROWS = 4096


@dataclass(frozen=True)
class AtomExpansion:
    """offsets + Σ coefficients × tanh((intercepts + inputs·slopes) / 2), summed over atoms.

    The last `coefficients` are those of the `products`. The inputs are the features, and then
    their raw values if there are `scales`.

    In NumPy, float64 keeps a row's answer the same alone or in a batch, and on any device.
    """

    intercepts: Float[np.ndarray, " atoms"]
    slopes: Float[np.ndarray, "inputs atoms"]
    coefficients: Float[np.ndarray, "terms outputs treated_arms"]
    offsets: Float[np.ndarray, "outputs treated_arms"]
    products: tuple[Product, ...] = ()
    scales: Scales | None = None

    def __call__(self, features: np.ndarray) -> Float[np.ndarray, "rows outputs treated_arms"]:
        return self.of_inputs(features if self.scales is None else self.scales(features))

    def of_inputs(self, inputs: np.ndarray) -> Float[np.ndarray, "rows outputs treated_arms"]:
        xp, count, size = namespace(inputs, self.slopes), len(self.intercepts), self.offsets.size
        values, weights = xp.empty((len(inputs), size)), self.coefficients.reshape(-1, size)
        for rows in chunks(values, max(_CELLS // max(count, 1), 64)):
            atoms = (inputs[rows].astype(values.dtype) / 2) @ self.slopes
            atoms += self.intercepts / 2
            values = put(values, rows, xp.tanh(atoms) @ weights[:count])
        for rows in chunks(values, _ROWS) if self.products else ():
            columns = Columns(np.asfortranarray(inputs[rows], dtype=values.dtype))
            values[rows] += columns(self.products).T @ weights[count:]
        return values.reshape(-1, *self.offsets.shape) + self.offsets

    def mixed(self, mix: Float[np.ndarray, "new outputs"]) -> "AtomExpansion":
        return replace(self, coefficients=mix @ self.coefficients, offsets=mix @ self.offsets)


def average(each: Sequence[AtomExpansion]) -> AtomExpansion:
    """They must have the same inputs."""
    xp = namespace(each[0].slopes)
    atoms = [one.coefficients[: len(one.intercepts)] for one in each]
    products: dict[Product, np.ndarray] = {}
    for one in each:
        for term, product in enumerate(one.products, start=len(one.intercepts)):
            products[product] = products.get(product, 0) + one.coefficients[term : term + 1]
    return AtomExpansion(
        xp.concatenate([one.intercepts for one in each]),
        xp.hstack([one.slopes for one in each]),
        xp.concatenate([*atoms, *products.values()]) / len(each),
        xp.stack([one.offsets for one in each]).mean(axis=0),
        tuple(products),
        each[0].scales,
    )
