"""The Lagrangian, row by row: ψ² - 2ψ·benefit + σ_β(ψ)·cost, where the cost is λ·harm."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.link import link_slope


class Lanes(eqx.Module):
    """One problem for each lane: its benefit and its cost are mixes of the same contrasts."""

    benefit_mix: Float[Array, "lanes contrasts"]
    harm_mix: Float[Array, "lanes contrasts"]
    betas: Float[Array, " lanes"]


class Objective(eqx.Module):
    """The lanes' problems written out over the rows."""

    benefit: Float[Array, "lanes n"]
    cost: Float[Array, "lanes n"]
    beta: Float[Array, "lanes 1"]

    def __init__(self, lanes: Lanes, contrasts: Float[Array, "contrasts n"]) -> None:
        self.benefit = jnp.sum(lanes.benefit_mix[:, :, None] * contrasts, axis=1)
        self.cost = jnp.sum(lanes.harm_mix[:, :, None] * contrasts, axis=1)
        self.beta = lanes.betas[:, None]

    def residual(self, psi: Float[Array, "lanes n"]) -> Float[Array, "lanes n"]:
        """Minus half the derivative in ψ. At β = 0 it is benefit - cost / 4 - ψ."""
        return self.benefit - psi - self.cost * link_slope(psi, self.beta) / 2

    def curvature(self, row_weights: Float[Array, " n"]) -> Float[Array, "lanes 1"]:
        """An upper bound on half the second derivative, over every ψ and every row that counts."""
        largest = jnp.max(self.cost, axis=1, keepdims=True, where=row_weights > 0, initial=0)
        return 1 + self.beta * largest / 8
