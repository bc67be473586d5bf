"""The link σ_β from a score ψ in [-1, 1] to a chance in [0, 1]."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

# The Taylor series of log(cosh x) / x² in x², highest power first: within 1e-10 up to _SERIES_END.
_SERIES = (10922 / 42567525, -691 / 935550, 31 / 14175, -17 / 2520, 1 / 45, -1 / 12, 1 / 2)
_SERIES_END = 0.4
_INTERVALS = 128  # of [-1, 1], over which another link's curvature is measured


def link(psi: ArrayLike, beta: ArrayLike) -> Float[Array, "..."]:
    """σ_β(ψ) = log((1 + exp(βψ)) / (1 + exp(-β))) / β, and (1 + ψ) / 2 at β = 0.

    The arguments broadcast. The value and both gradients stay accurate as β goes to 0.
    """
    psi, beta = jnp.asarray(psi), jnp.asarray(beta)
    return 0.5 - _bend(jnp.ones_like(beta), beta) + link_rise(psi, beta)


def link_rise(psi: Float[Array, "..."], beta: Float[Array, "..."]) -> Float[Array, "..."]:
    """σ_β(ψ) - σ_β(0), without the rounding of a subtraction."""
    return psi / 2 + _bend(psi, beta)


def link_slope(psi: Float[Array, "..."], beta: Float[Array, "..."]) -> Float[Array, "..."]:
    """σ_β′(ψ) = expit(βψ)."""
    return (1 + jnp.tanh(beta * psi / 2)) / 2


def _bend(psi: Float[Array, "..."], beta: Float[Array, "..."]) -> Float[Array, "..."]:
    """log(cosh(βψ / 2)) / β, the even part of the link."""
    x = jnp.abs(beta * psi / 2)
    near_zero = x < _SERIES_END
    # Each branch gets a harmless argument where it is not taken, or its gradient would be NaN.
    square = jnp.where(near_zero, x, 0) ** 2
    series = jnp.zeros_like(square)
    for term in _SERIES:
        series = series * square + term
    log_cosh = x + jnp.log1p(jnp.exp(-2 * x)) - math.log(2)
    return jnp.where(
        near_zero, beta * psi**2 / 4 * series, log_cosh / jnp.where(near_zero, 1, beta)
    )


@dataclass(frozen=True)
class Link:
    """Any elementwise function of ψ and β, with what the solver needs to know of it."""

    function: Callable[[Array, Array], Array]

    def __call__(self, psi: Array, beta: Array) -> Array:
        return self.function(*jnp.broadcast_arrays(psi, beta))

    def rise(self, psi: Array, beta: Array) -> Array:
        """σ_β(ψ) - σ_β(0)."""
        return self(psi, beta) - self(jnp.zeros_like(beta), beta)

    def slope(self, psi: Array, beta: Array) -> Array:
        """σ_β′(ψ)."""
        return jax.jvp(lambda psi: self(psi, beta), (psi,), (jnp.ones_like(psi),))[1]

    def curvature(self, beta: Float[Array, "lanes 1"]) -> tuple[Array, Array]:
        """The least and the greatest second derivative in ψ. A kink counts as a tight bend."""
        slopes = self.slope(jnp.linspace(-1, 1, _INTERVALS + 1, dtype=beta.dtype), beta)
        bends = jnp.diff(slopes) * _INTERVALS / 2
        return bends.min(axis=1, keepdims=True), bends.max(axis=1, keepdims=True)


class _Softplus(Link):
    """The default, for which all of that has a closed form."""

    def __call__(self, psi: Array, beta: Array) -> Array:
        return link(psi, beta)

    def rise(self, psi: Array, beta: Array) -> Array:
        return link_rise(psi, beta)

    def slope(self, psi: Array, beta: Array) -> Array:
        return link_slope(psi, beta)

    def curvature(self, beta: Array) -> tuple[Array, Array]:
        return jnp.zeros_like(beta), beta / 4


SOFTPLUS: Link = _Softplus(link)
