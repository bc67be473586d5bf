"""From the user's columns to features near unit scale, whatever their offset, skew or outliers."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.inputs import Numbers, array_module

# Just off round shares, so that rounding in a sum of weights does not decide between two rows.
_MIDDLE, _MOST = 0.49987, 0.74987
_LARGEST = 1e12  # keeps xθ finite
_SAMPLE = 1_000
_SAFE_EXPONENTS = -60, 100  # of 2: differences and reciprocals of such values fit in float32


class Scaling(eqx.Module):
    """The map x ↦ (1, (x - centre) / spread)."""

    centre: Float[Array, " d"]
    spread: Float[Array, " d"]

    @classmethod
    def fit(cls, X: Float[Array, "n d"], weights: Float[Array, " n"]) -> "Scaling":
        """Centre on the median; scale by the upper quartile of the distances from it, 0s aside."""
        centre = _quantile(X.T, weights, _MIDDLE)
        distance = jnp.abs(X - centre).T
        spread = _quantile(distance, jnp.where(distance > 0, weights, 0), _MOST)
        return cls(centre, jnp.where(spread > 0, spread, 1))

    def __call__(self, X: Float[Array, "n d"]) -> Float[Array, "n d+1"]:
        scaled = jnp.clip((X - self.centre) / self.spread, -_LARGEST, _LARGEST)
        return jnp.pad(scaled, ((0, 0), (1, 0)), constant_values=1)


def find_exponents(X: Numbers) -> Numbers:
    """For each column, the power of 2 that brings it into a safe range: all but always 0."""
    module = array_module(X)
    exponents = module.frexp(module.abs(X).max(axis=0))[1]
    return exponents.clip(*_SAFE_EXPONENTS) - exponents


def rescale(X: Numbers, exponents: Numbers) -> Numbers:
    """X times those powers of 2, which is exact."""
    if isinstance(exponents, jax.core.Tracer):
        return jnp.ldexp(X, exponents)
    module = array_module(X)
    return module.ldexp(X, np.asarray(exponents)) if np.any(np.asarray(exponents)) else X


def find_origin(X: Numbers, weights: Numbers, dtype: np.dtype) -> Float[np.ndarray, "2 d"]:
    """A typical row of a NumPy X, as two terms of `dtype` that sum to it. For a JAX X, 0.

    Taken off before X is rounded to float32, it keeps the detail of a column like 1e9 + small.
    """
    if not isinstance(X, np.ndarray):
        return np.zeros((2, X.shape[1]), dtype)
    counted = np.flatnonzero(weights) if isinstance(weights, np.ndarray) else np.arange(len(X))
    typical = np.median(X[counted[:: 1 + len(counted) // _SAMPLE]], axis=0)
    leading = typical.astype(dtype)
    return np.stack([leading, (typical - leading).astype(dtype)])


def from_origin(X: Numbers, origin: Numbers) -> Numbers:
    """X less the origin, in the origin's precision, rounded last wherever NumPy can do the sum."""
    if isinstance(X, np.ndarray) and not isinstance(origin, jax.core.Tracer):
        origin = np.asarray(origin)
        return (X - origin.sum(axis=0, dtype=np.float64)).astype(origin.dtype)
    return jnp.asarray(X, origin.dtype) - origin[:1] - origin[1:]


def _quantile(
    columns: Float[Array, "d n"], weights: Float[Array, "*d n"], share: float
) -> Float[Array, " d"]:
    """Each column's least value with `share` of the weight at or below it; NaN without weight.

    It is built bit by bit from sums over the rows. A sort would gather rows that are sharded.
    """
    bits = 8 * columns.dtype.itemsize
    unsigned = np.dtype(f"uint{bits}")
    top = unsigned.type(1 << (bits - 1))
    raw = jax.lax.bitcast_convert_type(columns, unsigned)
    keys = jnp.where(raw >= top, ~raw, raw | top)  # ordered as the floats are
    wanted = share * jnp.sum(weights, axis=-1)

    def refine(found: Array, bit: Array) -> tuple[Array, None]:
        below = jnp.sum(jnp.where(keys < (found | bit)[:, None], weights, 0), axis=1)
        return jnp.where(below < wanted, found | bit, found), None

    ladder = top >> np.arange(bits, dtype=unsigned)
    found, _ = jax.lax.scan(refine, jnp.zeros(len(columns), unsigned), ladder)
    return jax.lax.bitcast_convert_type(jnp.where(found >= top, found ^ top, ~found), columns.dtype)
