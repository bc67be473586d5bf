"""Pad a compiled function's arguments to a few sizes, so that studies share its compiled code."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

import jax
import numpy as np
from jax.dtypes import canonicalize_dtype
from jaxtyping import Bool, Float, Int

from fwpolicy.frank_wolfe import padded_size, padding
from fwpolicy.runtime.arrays import in_jax
from fwpolicy.runtime.compiling import quick_jit

_PADDED_AXES = ("rows", "columns")
_DTYPES = {Bool: bool, Int: int, Float: float}


def pad(array: np.ndarray, *axes: int) -> np.ndarray:
    """Zeros up to the next compiled size along `axes`, with reals in JAX's precision.

    A JAX array is left as it is, since its caller compiles for its shape anyway.
    """
    if in_jax(array):
        return array
    values = array.astype(canonicalize_dtype(float)) if array.dtype.kind == "f" else array
    return np.asarray(padding.pad(values, _padded(array.shape, axes)))


class Padded:
    """A jitted function whose axes "rows" and "columns" are padded with zeros.

    Its annotations give its arguments' shapes, so it can also be compiled before they exist.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        annotations = [each.annotation for each in signature(function).parameters.values()]
        self.dtypes = [_DTYPES[each.dtype] for each in annotations]
        self.names = [each.dim_str.split() for each in annotations]
        self.axes = [[i for i, n in enumerate(own) if n in _PADDED_AXES] for own in self.names]

    def __call__(self, *arrays: np.ndarray) -> Any:
        if in_jax(*arrays):
            return self.function(*arrays)
        padded = (pad(array, *axes) for array, axes in zip(arrays, self.axes, strict=True))
        return quick_jit(self.function)(*padded)

    def lower(self, **sizes: int) -> jax.stages.Lowered:
        """What a call will run, given the size of each named axis."""
        shapes = ([int(sizes.get(name, name)) for name in own] for own in self.names)
        arguments = (
            jax.ShapeDtypeStruct(_padded(shape, axes), canonicalize_dtype(dtype))
            for shape, axes, dtype in zip(shapes, self.axes, self.dtypes, strict=True)
        )
        return quick_jit(self.function).lower(*arguments)


def _padded(shape: Sequence[int], axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(padded_size(size) if i in axes else size for i, size in enumerate(shape))
