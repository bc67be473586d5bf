"""How good each lane's answer is, measured at the point that is returned."""

import enum

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe import oracle
from fwpolicy.frank_wolfe.objective import Lanes, Objective, map_lanes
from fwpolicy.frank_wolfe.rounds import State, choose_anchors
from fwpolicy.frank_wolfe.rows import Rows, matmul
from fwpolicy.frank_wolfe.settings import Settings
from fwpolicy.frank_wolfe.starts import Survey

_ROUNDING = 16  # units in the last place that the objective's terms may be off by


class Status(enum.IntEnum):
    """What is known about a grid point. Only `OPTIMAL` is a proof."""

    INVALID_INPUT = 0
    """A traced argument was out of range, which a concrete one would have raised for."""
    NOT_FINITE = 1
    """The arithmetic overflowed or underflowed: rescale the contrasts or λ."""
    OUT_OF_ROUNDS = 2
    """The oracle still sees a way down: more rounds should help."""
    STATIONARY = 3
    """The gap is within tolerance but the excess is not: the hull is the likely limit."""
    OPTIMAL = 4
    """The excess over the lower bound is within tolerance."""
    SATURATED = 5
    """The benefit lies beyond the radius, which costs more than the excess: raise the radius."""


class Convergence(eqx.Module):
    """For each lane: E[ψ² - 2ψ·benefit], E[σ_β(ψ)·harm], the gap, the excess and a `Status`."""

    risk: Float[Array, " lanes"]
    harm: Float[Array, "lanes constraints"]
    gap: Float[Array, " lanes"]
    excess: Float[Array, " lanes"]
    status: Int[Array, " lanes"]


def diagnose(
    state: State,
    lanes: Lanes,
    rows: Rows,
    survey: Survey,
    harm: Float[Array, "n constraints"],
    tolerance: Float[Array, ""],
    settings: Settings,
) -> Convergence:
    """Measure every lane. `tolerance` is a share of the fall from ψ = 0 to the lower bound.

    The gap is all but 0 over atoms whose weights were just solved, so it is taken over fresh
    ones too, from a last run of the textbook oracle.
    """
    values = state.dictionary.values
    anchors, _ = choose_anchors(lanes, settings)
    at_anchors = Objective(lanes.take(anchors), rows), matmul(state.coefficients[anchors], values)
    fresh = oracle.search(*at_anchors, rows, survey, settings, beyond=None)
    rivals = jnp.hstack([state.dictionary.by_row, settings.family.values(fresh, rows.columns).T])

    def measure(objective: Objective, coefficients: Array) -> Convergence:
        psi = matmul(coefficients, values)
        pull = objective.residual(psi) * rows.weights
        gap = 2 * (jnp.max(jnp.abs(matmul(pull, rivals)), axis=1) - jnp.sum(pull * psi, axis=1))
        ideal = objective.row_minimiser()
        least = objective.change(ideal)
        excess = rows.mean(objective.change(psi) - least)
        contrast, floats = (
            jnp.abs(objective.benefit) + jnp.abs(objective.cost),
            jnp.finfo(psi.dtype),
        )
        size = rows.mean(jnp.abs(ideal) * contrast)
        rounding = _ROUNDING * floats.eps * size
        allowed = rounding - tolerance * rows.mean(least)
        status = jnp.where(gap <= allowed, Status.STATIONARY.value, Status.OUT_OF_ROUNDS.value)
        status = jnp.where(excess <= allowed, Status.OPTIMAL.value, status)
        # How far ψ would go past ±1 if it could, as far as the benefit alone is the cause.
        outwards = jnp.sign(objective.benefit) * objective.residual(ideal)
        cut = rows.mean(jnp.minimum(outwards, jnp.abs(objective.benefit) - 1).clip(0) ** 2)
        status = jnp.where(cut > jnp.maximum(excess, rounding), Status.SATURATED.value, status)
        # The oracle squares the contrasts. Where tiny ones vanish, so does the excess.
        largest = jnp.max(contrast, axis=1)
        vanishes = (largest > 0) & (largest < (floats.tiny / floats.eps) ** 0.5)
        overflows = (largest > floats.max**0.5) & (excess > allowed)
        sound = jnp.isfinite(gap + excess + allowed) & ~vanishes & ~overflows
        return Convergence(
            risk=rows.mean(objective.risk(psi)),
            harm=matmul(objective.link(psi, objective.beta) * rows.weights, harm),
            gap=jnp.maximum(gap, 0),
            excess=jnp.maximum(excess, 0),
            status=jnp.where(sound, status, Status.NOT_FINITE.value),
        )

    return map_lanes(measure, lanes, rows, state.coefficients)
