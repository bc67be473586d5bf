"""A few array sizes, so that a new input usually meets a program that is already compiled."""

import jax
import jax.numpy as jnp
import numpy as np

from fwpolicy.frank_wolfe.inputs import Numbers

_SMALLEST = 16
_FEWEST_ROWS = 256


def padded_size(n: int) -> int:
    """The first of 16, 24, 32, 48, 64, 96, ... that holds `n`: under 1.5 n beyond the first."""
    if n <= _SMALLEST:
        return _SMALLEST
    stride = 1 << ((n - 1).bit_length() - 2)
    return -(-n // stride) * stride


def pad(array: Numbers, shape: tuple[int, ...]) -> Numbers:
    """`array` with zeros after it, up to `shape`."""
    if array.shape == shape:
        return array
    widths = [(0, size - now) for size, now in zip(shape, array.shape, strict=True)]
    return np.pad(array, widths) if isinstance(array, np.ndarray) else jnp.pad(array, widths)


def rows_to_hold(*arrays: Numbers) -> int:
    """The padded number of rows, or the number as it is where padding would do harm.

    Traced rows are compiled for by the caller anyway, and sharded rows would have to move.
    """
    n = len(arrays[0])
    as_given = any(
        isinstance(array, jax.core.Tracer)
        or (isinstance(array, jax.Array) and len(array.sharding.device_set) > 1)
        for array in arrays
    )
    return n if as_given else padded_size(max(n, _FEWEST_ROWS))
