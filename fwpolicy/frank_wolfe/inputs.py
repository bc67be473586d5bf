"""Checks on the arrays that a caller gave: errors for concrete values, a flag for traced ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from fwpolicy.runtime.forks import refuse_if_forked

Numbers = np.ndarray | jax.Array

_LIGHTEST, _HEAVIEST = 1e-9, 1e9


def array_module(*arrays: Numbers) -> Any:
    """NumPy if it can do the work, which then needs no compiling and keeps float64."""
    return np if all(isinstance(array, np.ndarray) for array in arrays) else jnp


def in_safe_range(weights: Numbers) -> Numbers:
    """Weights in the same ratios, whose sums neither overflow nor vanish. Ordinary ones stay."""
    module = array_module(weights)
    top = weights.max(initial=0)
    top = module.where(top > 0, top.clip(np.finfo(weights.dtype).tiny), 1)
    return weights * (top.clip(_LIGHTEST, _HEAVIEST) / top)


class Domain(NamedTuple):
    """What every value must be, in words and as a test."""

    words: str
    holds: Callable[[Any], Any]


FINITE = Domain(
    "finite (no NaN, infinity or value too large for JAX's precision)",
    lambda values: abs(values) <= np.finfo(jnp.result_type(float)).max,
)
NON_NEGATIVE = Domain(
    "finite and at least 0 (no NaN, infinity or negative value)",
    lambda values: (values >= 0) & (values < np.inf),
)


class Checks:
    """Reads arguments. `passed` gathers the conditions that tracing leaves undecided."""

    def __init__(self) -> None:
        refuse_if_forked()
        self.dtype = np.dtype(jnp.result_type(float))
        self.passed: Bool[Array, ""] | np.bool_ = np.True_

    def require(self, holds: Any, message: Callable[[], str]) -> None:
        """Raise unless the condition `holds`, or record it if it is traced."""
        if isinstance(holds, jax.core.Tracer):
            self.passed = holds & self.passed
        elif not holds:
            raise ValueError(message())

    def numbers(self, name: str, value: Any, domain: Domain, *shapes: tuple[int, ...]) -> Numbers:
        """Reals in the `domain`, with one of the `shapes` if any are given.

        A JAX array stays one, as parts of it may be on other machines. Anything else becomes NumPy
        float64.
        """
        array = _as_real(name, value, self.dtype)
        if shapes and array.shape not in shapes:
            wanted = " or ".join(
                f"values for each row of `X`, in shape {shape}" if shape else "one number"
                for shape in shapes
            )
            raise ValueError(f"`{name}` must hold {wanted}, not have shape {array.shape}.")

        def failures() -> str:
            worst = array_module(array).where(valid, -np.inf, array).max()
            return (
                f"Every value of `{name}` must be {domain.words}, but {int((~valid).sum())} of "
                f"{array.size} fail, such as {worst.item():g}."
            )

        with jax.ensure_compile_time_eval():
            valid = domain.holds(array)
            self.require(valid.all(), failures)
        return array

    def matrix(self, name: str, value: Any, domain: Domain = FINITE) -> Numbers:
        """An array of rows by columns."""
        array = self.numbers(name, value, domain)
        if array.ndim != 2:
            raise ValueError(f"`{name}` must have shape (rows, columns), not {array.shape}.")
        return array

    def weights(self, value: Any, rows: int) -> Numbers:
        """Non-negative weights in a safe range, all 1 by default."""
        array = np.ones(rows) if value is None else value
        array = self.numbers("weights", array, NON_NEGATIVE, (rows,))
        with jax.ensure_compile_time_eval():
            self.require(array.max() > 0, lambda: "`weights` must not all be 0.")
            return in_safe_range(array)

    def grid(self, name: str, value: Any) -> Numbers:
        """One or more non-negative numbers, as a vector."""
        array = self.numbers(name, self.numbers(name, value, FINITE), NON_NEGATIVE)
        if array.ndim > 1 or array.size == 0:
            raise ValueError(
                f"`{name}` must be a number or a non-empty vector, not of shape {array.shape}."
            )
        return array.reshape(-1).astype(self.dtype)


def _as_real(name: str, value: Any, dtype: np.dtype) -> Numbers:
    try:
        try:
            array = value if isinstance(value, jax.Array) else np.asarray(value)
        except jax.errors.TracerArrayConversionError:  # a list that holds tracers
            array = jnp.asarray(value)
        if array.dtype.kind in "cSU":
            raise TypeError(f"its dtype is {array.dtype}")
        with jax.ensure_compile_time_eval():
            return array.astype(dtype) if isinstance(array, jax.Array) else np.asarray(array, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must be an array of real numbers: {error}.") from error
