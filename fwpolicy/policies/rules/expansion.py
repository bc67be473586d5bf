"""Functions of the features that Frank-Wolfe found, evaluated in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

_CELLS = 65_536  # rows × atoms at once, which stays in the processor's cache


@dataclass(frozen=True)
class AtomExpansion:
    """offsets + Σ coefficients × tanh((intercepts + features·slopes) / 2), summed over atoms.

    Float64 keeps a row's answer the same alone or in a batch, and on any device.
    """

    intercepts: Float[np.ndarray, " atoms"]
    slopes: Float[np.ndarray, "features atoms"]
    coefficients: Float[np.ndarray, "atoms outputs treated_arms"]
    offsets: Float[np.ndarray, "outputs treated_arms"]

    def __call__(self, features: np.ndarray) -> Float[np.ndarray, "rows outputs treated_arms"]:
        count, size = len(self.intercepts), self.offsets.size
        values, chunk = np.empty((len(features), size)), max(_CELLS // max(count, 1), 64)
        for start in range(0, len(features), chunk):
            rows = slice(start, start + chunk)
            atoms = np.divide(features[rows], 2, dtype=np.float64) @ self.slopes
            atoms += self.intercepts / 2
            values[rows] = np.tanh(atoms, out=atoms) @ self.coefficients.reshape(count, size)
        return values.reshape(-1, *self.offsets.shape) + self.offsets

    def mixed(self, mix: Float[np.ndarray, "new outputs"]) -> "AtomExpansion":
        return replace(self, coefficients=mix @ self.coefficients, offsets=mix @ self.offsets)


def average(each: Sequence[AtomExpansion]) -> AtomExpansion:
    return AtomExpansion(
        np.concatenate([one.intercepts for one in each]),
        np.hstack([one.slopes for one in each]),
        np.concatenate([one.coefficients for one in each]) / len(each),
        np.mean([one.offsets for one in each], axis=0),
    )
