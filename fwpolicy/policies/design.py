"""From features to the solver's arrays, and from its atoms back to surfaces."""

import numpy as np
from jax import ShapeDtypeStruct
from jax.dtypes import canonicalize_dtype
from jaxtyping import Float
from numpy.typing import DTypeLike

from fwpolicy.frank_wolfe import padded_size, padding
from fwpolicy.policies.expansion import Surfaces

MOST_ROWS = 12_288
"""The solver fits predictions, which hold no noise, so more rows than this add nothing."""


def pad(array: np.ndarray, *axes: int) -> np.ndarray:
    """Zeros up to the next compiled size along `axes`, with reals in JAX's precision."""
    values = array.astype(canonicalize_dtype(float)) if array.dtype.kind == "f" else array
    return np.asarray(padding.pad(values, padded(array.shape, *axes).shape))


def padded(shape: tuple[int, ...], *axes: int, dtype: DTypeLike = float) -> ShapeDtypeStruct:
    """What `pad` will make of an array of that shape."""
    sizes = [padded_size(n) if i in axes else n for i, n in enumerate(shape)]
    return ShapeDtypeStruct(tuple(sizes), canonicalize_dtype(dtype))


class Design:
    """`matrix` is an intercept and the standardised features, padded."""

    def __init__(self, features: Float[np.ndarray, "rows features"]) -> None:
        self.centre, self.scale = features.mean(axis=0), np.maximum(features.std(axis=0), 0.25)
        standard = (features - self.centre) / self.scale
        self.matrix = pad(np.column_stack([np.ones(len(features)), standard]), 0, 1)

    def surfaces(
        self,
        thetas: Float[np.ndarray, "atoms columns"],
        coefficients: Float[np.ndarray, "atoms surfaces treated_arms"],
        offsets: Float[np.ndarray, "surfaces treated_arms"],
    ) -> Surfaces:
        """Surfaces of the features themselves, without the atoms that none of them use."""
        used = coefficients.any(axis=(1, 2))
        thetas = thetas[used, : 1 + len(self.centre)].astype(np.float64)
        slopes = (thetas[:, 1:] / self.scale).T
        return Surfaces(thetas[:, 0] - self.centre @ slopes, slopes, coefficients[used], offsets)
