"""Functions of the features that Frank-Wolfe found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from fwpolicy.runtime.arrays import chunks, namespace, put

_CELLS = 65_536  # rows × atoms at once, which stays in the processor's cache


@dataclass(frozen=True)
class AtomExpansion:
    """offsets + Σ coefficients × tanh((intercepts + features·slopes) / 2), summed over atoms.

    In NumPy, float64 keeps a row's answer the same alone or in a batch, and on any device.
    """

    intercepts: Float[np.ndarray, " atoms"]
    slopes: Float[np.ndarray, "features atoms"]
    coefficients: Float[np.ndarray, "atoms outputs treated_arms"]
    offsets: Float[np.ndarray, "outputs treated_arms"]

    def __call__(self, features: np.ndarray) -> Float[np.ndarray, "rows outputs treated_arms"]:
        xp, count, size = namespace(features, self.slopes), len(self.intercepts), self.offsets.size
        values = xp.empty((len(features), size))
        for rows in chunks(values, max(_CELLS // max(count, 1), 64)):
            atoms = (features[rows].astype(values.dtype) / 2) @ self.slopes
            atoms += self.intercepts / 2
            values = put(values, rows, xp.tanh(atoms) @ self.coefficients.reshape(count, size))
        return values.reshape(-1, *self.offsets.shape) + self.offsets

    def mixed(self, mix: Float[np.ndarray, "new outputs"]) -> "AtomExpansion":
        return replace(self, coefficients=mix @ self.coefficients, offsets=mix @ self.offsets)


def average(each: Sequence[AtomExpansion]) -> AtomExpansion:
    xp = namespace(each[0].slopes)
    return AtomExpansion(
        xp.concatenate([one.intercepts for one in each]),
        xp.hstack([one.slopes for one in each]),
        xp.concatenate([one.coefficients for one in each]) / len(each),
        xp.stack([one.offsets for one in each]).mean(axis=0),
    )
