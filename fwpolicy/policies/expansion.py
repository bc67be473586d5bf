"""Functions of the features that Frank-Wolfe found, evaluated in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

_CELLS = 65_536  # rows × atoms at once, which stays in the processor's cache


@dataclass(frozen=True)
class Surfaces:
    """offsets + Σ coefficients × tanh((intercepts + features·slopes) / 2), summed over atoms.

    Float64 keeps a row's answer the same alone or in a batch, and on any device.
    """

    intercepts: Float[np.ndarray, " atoms"]
    slopes: Float[np.ndarray, "features atoms"]
    coefficients: Float[np.ndarray, "atoms surfaces treated_arms"]
    offsets: Float[np.ndarray, "surfaces treated_arms"]

    def __call__(self, features: np.ndarray) -> Float[np.ndarray, "rows surfaces treated_arms"]:
        count, size = len(self.intercepts), self.offsets.size
        values, chunk = np.empty((len(features), size)), max(_CELLS // max(count, 1), 64)
        for start in range(0, len(features), chunk):
            rows = slice(start, start + chunk)
            atoms = np.divide(features[rows], 2, dtype=np.float64) @ self.slopes
            atoms += self.intercepts / 2
            values[rows] = np.tanh(atoms, out=atoms) @ self.coefficients.reshape(count, size)
        return values.reshape(-1, *self.offsets.shape) + self.offsets

    def mixed(self, mix: Float[np.ndarray, "new surfaces"]) -> "Surfaces":
        return replace(self, coefficients=mix @ self.coefficients, offsets=mix @ self.offsets)


def average(each: Sequence[Surfaces]) -> Surfaces:
    return Surfaces(
        np.concatenate([surfaces.intercepts for surfaces in each]),
        np.hstack([surfaces.slopes for surfaces in each]),
        np.concatenate([surfaces.coefficients for surfaces in each]) / len(each),
        np.mean([surfaces.offsets for surfaces in each], axis=0),
    )
