"""Checks on what the caller gave: errors for concrete values, a flag for traced ones."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from fwpolicy.runtime.forks import refuse_if_forked

Numbers = np.ndarray | jax.Array

_LIGHTEST, _HEAVIEST = 1e-9, 1e9


def in_safe_range(weights: Numbers) -> Numbers:
    """Weights in the same ratios, whose sums neither overflow nor vanish. Ordinary ones stay."""
    module = np if isinstance(weights, np.ndarray) else jnp
    top = weights.max(initial=0)
    top = module.where(top > 0, top.clip(np.finfo(weights.dtype).tiny), 1)
    return weights * (top.clip(_LIGHTEST, _HEAVIEST) / top)


class Checks:
    """Reads arguments. `passed` gathers the conditions that tracing leaves undecided."""

    def __init__(self) -> None:
        refuse_if_forked()
        self.dtype = np.dtype(jnp.result_type(float))
        self.passed: Bool[Array, ""] | np.bool_ = np.True_

    def require(self, condition: Any, message: str) -> None:
        """Raise unless `condition` holds everywhere, or record it if it is traced."""
        holds = condition.all()
        if isinstance(holds, jax.core.Tracer):
            self.passed = holds & self.passed
        elif not holds:
            raise ValueError(message)

    def numbers(self, name: str, value: Any) -> Numbers:
        """Finite real numbers: a JAX array stays one, and anything else becomes NumPy float64."""
        array = _as_real(name, value, self.dtype)
        self.require(
            abs(array) <= np.finfo(self.dtype).max,
            f"`{name}` holds NaN, an infinity or a value too large for {self.dtype}.",
        )
        return array

    def matrix(self, name: str, value: Any) -> Numbers:
        """An array of rows by columns."""
        array = self.numbers(name, value)
        if array.ndim != 2:
            raise ValueError(f"`{name}` must have shape (rows, columns), not {array.shape}.")
        return array

    def per_row(self, name: str, value: Any, n: int) -> Numbers:
        """One number for each of `n` rows."""
        array = self.numbers(name, value)
        if array.shape != (n,):
            raise ValueError(
                f"`{name}` needs one value for each row of `X`, shape ({n},), not {array.shape}."
            )
        return array.astype(self.dtype)

    def row_weights(self, name: str, value: Any, n: int) -> Numbers:
        """Non-negative weights for `n` rows, all 1 by default."""
        array = _as_real(name, np.ones(n) if value is None else value, self.dtype)
        with np.errstate(invalid="ignore"):  # An infinite weight is refused next.
            array = self.per_row(name, in_safe_range(array), n)
        self.require(array >= 0, f"`{name}` must not be negative.")
        self.require(array.max() > 0, f"`{name}` must not all be 0.")
        return array

    def grid(self, name: str, value: Any) -> Numbers:
        """One or more non-negative numbers, as a vector."""
        array = self.numbers(name, value)
        if array.ndim > 1 or array.size == 0:
            raise ValueError(
                f"`{name}` must be a number or a non-empty vector, not of shape {array.shape}."
            )
        self.require(array >= 0, f"`{name}` must not be negative.")
        return array.reshape(-1).astype(self.dtype)

    def scalar(self, name: str, value: Any) -> Numbers:
        """One number."""
        array = self.numbers(name, value)
        if array.ndim != 0:
            raise ValueError(f"`{name}` must be one number, not of shape {array.shape}.")
        return array.astype(self.dtype)


def _as_real(name: str, value: Any, dtype: np.dtype) -> Numbers:
    try:
        try:
            array = value if isinstance(value, jax.Array) else np.asarray(value)
        except jax.errors.TracerArrayConversionError:  # a list that holds tracers
            array = jnp.asarray(value)
        if array.dtype.kind in "cSU":
            raise TypeError(f"its dtype is {array.dtype}")
        return array.astype(dtype) if isinstance(array, jax.Array) else np.asarray(array, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must be an array of real numbers: {error}.") from error
