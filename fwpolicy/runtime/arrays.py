"""The few things that NumPy and JAX spell differently, so that arithmetic is written once.

Code that takes its functions from `namespace` runs in NumPy with no compiling, and under `jax.jit`
too, though its annotations name NumPy's arrays alone. It may not branch on a value or let one set
a shape. Where NumPy can save work by doing so, it asks here, and a JAX array does all the work.
"""

from collections.abc import Callable
from functools import reduce
from importlib import import_module
from operator import iadd
from typing import Any, TypeVar

import numpy as np

from fwpolicy.runtime.threads import map_in_threads

State = TypeVar("State")
Rows = np.ndarray | slice


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of these is a JAX array, and otherwise NumPy."""
    for array in arrays:
        if not isinstance(array, np.ndarray | np.generic) and hasattr(array, "__array_namespace__"):
            return array.__array_namespace__()
    return np


def in_jax(*arrays: Any) -> bool:
    return namespace(*arrays) is not np


def special(array: Any) -> Any:
    """`scipy.special`, or JAX's version of it."""
    return import_module("jax.scipy.special" if in_jax(array) else "scipy.special")


def surely(flag: Any) -> bool:
    """Whether a shortcut is known to be safe."""
    return not in_jax(flag) and bool(flag)


def perhaps(flag: Any) -> bool:
    """Whether a step may be needed. It must be harmless where it is not."""
    return in_jax(flag) or bool(flag)


def needed(mask: Any) -> Rows:
    """An index that may leave out the entries where `mask` is 0."""
    return slice(None) if in_jax(mask) else np.flatnonzero(mask)


def chunks(rows: np.ndarray, size: int) -> list[slice]:
    """Slices that cover the first axis, a few rows at a time. The compiler needs just one."""
    if in_jax(rows):
        return [slice(None)]
    return [slice(start, start + size) for start in range(0, len(rows), size)]


def threaded_rows(array: np.ndarray) -> int:
    """The number of rows to share among threads. A trace must stay on its own thread."""
    return 0 if in_jax(array) else len(array)


def floored(array: Any) -> Any:
    """At least a positive number that is negligible in the array's precision, to divide by."""
    return namespace(array).maximum(array, 1e-300 if array.dtype == np.float64 else 1e-30)


def divide(top: Any, bottom: Any, otherwise: float) -> Any:
    """`top / bottom` where `bottom` is positive."""
    xp, positive = namespace(top, bottom), bottom > 0
    return xp.where(positive, top / xp.where(positive, bottom, 1), otherwise)


def put(array: Any, index: Any, values: Any) -> np.ndarray:
    """`array` with those values. NumPy writes in place, so keep no other use of it."""
    if in_jax(array):
        return array.at[index].set(values)
    array[index] = values
    return array


def add_at(array: np.ndarray, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The same for adding at those fixed positions of the last axis but one."""
    if not in_jax(array):
        array[..., positions, :] += values
        return array
    for k, position in enumerate(positions):  # A scatter is far slower.
        at = np.arange(array.shape[-2])[:, None] == position
        array += namespace(array).where(at, values[..., k : k + 1, :], 0)
    return array


def put_where(array: np.ndarray, mask: np.ndarray, values: Callable[[Rows], Any]) -> np.ndarray:
    """The same for the rows that `mask` marks, given the function from rows to their values."""
    rows = needed(mask)
    if in_jax(mask):
        return namespace(mask).where(mask, values(rows).T, array.T).T
    return put(array, rows, values(rows))


def to_host(array: Any, like: Any) -> np.ndarray:
    """A compiled function's result, as NumPy's float64 unless the caller works in JAX."""
    return array if in_jax(like) else np.asarray(array, dtype=np.float64)


def either(flag: Any, if_true: Callable[[], State], if_false: Callable[[], State]) -> State:
    """One of two results, which are arrays or tuples of arrays that broadcast together."""
    if not in_jax(flag):
        return if_true() if flag else if_false()
    return _jax().tree.map(lambda *pair: namespace(flag).where(flag, *pair), if_true(), if_false())


def repeat(count: int, step: Callable[[State], State], state: Any) -> State:
    """`step`, applied `count` times to a tuple of arrays."""
    if in_jax(*state):
        return _jax().lax.fori_loop(0, count, lambda _, now: step(now), state)
    for _ in range(count):
        state = step(state)
    return state


def mapped(function: Callable[..., Any], *batches: Any, rows: int = 0) -> Any:
    """`function` of each member of the batches, which are arrays or results of this function.

    NumPy gives a list, using threads if the members have many `rows`. JAX stacks the results.
    """
    if _are_stacked(batches):
        return _jax().vmap(function)(*batches)
    return map_in_threads(lambda own: function(*own), list(zip(*batches, strict=True)), rows)


def stacked(function: Callable[..., tuple[Any, ...]], *batches: Any) -> tuple[np.ndarray, ...]:
    """The same, with each of the function's results stacked in NumPy too."""
    found = mapped(function, *batches)
    return found if _are_stacked(batches) else tuple(map(np.stack, zip(*found, strict=True)))


def summed(function: Callable[..., np.ndarray], *batches: Any) -> np.ndarray:
    """The same, added up. NumPy holds one member's result at a time."""
    stacks = _are_stacked(batches)
    return reduce(iadd, mapped(function, *batches) if stacks else map(function, *batches))


def _are_stacked(batches: tuple[Any, ...]) -> bool:
    return in_jax(*batches) or any(isinstance(batch, tuple) for batch in batches)


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a small positive definite matrix.

    In JAX it is found by elimination, since LAPACK can deadlock under `vmap` on a CPU.
    """
    if not in_jax(matrix):
        return np.linalg.inv(matrix)
    xp, size = namespace(matrix), len(matrix)

    def eliminate(state: tuple[Any, Any]) -> tuple[Any, Any]:
        k, both = state
        row, pivot = both[k] / both[k, k], xp.arange(size) == k
        return k + 1, xp.where(pivot[:, None], row, both - both[:, k, None] * row)

    return repeat(size, eliminate, (0, xp.hstack([matrix, xp.eye(size)])))[1][:, size:]


def _jax() -> Any:
    import jax  # Predicting must not load it. Whoever holds a JAX array already has.

    return jax
