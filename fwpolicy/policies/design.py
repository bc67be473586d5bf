"""From features to the solver's arrays, and from its atoms back to functions of the features."""

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.padding import pad
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.runtime.arrays import namespace, needed, to_host

MOST_ROWS = 12_288
"""The solver fits predictions, which hold no noise, so more rows than this add nothing."""


class Design:
    """`matrix` is an intercept and the standardised features, padded."""

    def __init__(self, features: Float[np.ndarray, "rows features"]) -> None:
        xp = namespace(features)
        self.centre, self.scale = features.mean(axis=0), xp.maximum(features.std(axis=0), 0.25)
        standard = (features - self.centre) / self.scale
        self.matrix = pad(xp.column_stack([xp.ones(len(features)), standard]), 0, 1)

    def expansion(
        self,
        thetas: Float[np.ndarray, "atoms columns"],
        coefficients: Float[np.ndarray, "atoms outputs treated_arms"],
        offsets: Float[np.ndarray, "outputs treated_arms"],
    ) -> AtomExpansion:
        """The atoms as functions of the features themselves, less those that are unused."""
        used = needed(coefficients.any(axis=(1, 2)))
        thetas = to_host(thetas, self.centre)[used, : 1 + len(self.centre)]
        slopes = (thetas[:, 1:] / self.scale).T
        return AtomExpansion(
            thetas[:, 0] - self.centre @ slopes, slopes, coefficients[used], offsets
        )
