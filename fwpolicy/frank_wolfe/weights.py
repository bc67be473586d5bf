"""The step rules, which set the atoms' weights.

The hull is symmetric, so the weights are signed and lie in the unit ball of the 1-norm.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe.hull import Dictionary
from fwpolicy.frank_wolfe.objective import Objective, iterate
from fwpolicy.frank_wolfe.rows import Rows, matmul

Coefficients = Float[Array, "lanes atoms"]

_ADMM_STEPS = 30
_RELAXATION = 1.7
# ADMM converges fastest with a penalty near the ball's multiplier over a typical weight.
_PENALTY, _LEAST_PENALTY = 6.0, 1e-4
_NEGLIGIBLE = 1e-6  # a weight this small is rounding, as in a free slot
_REFITS = 200
_REFIT_TOLERANCE = 1e-4  # of E[ψ²]


def descent(
    objective: Objective, coefficients: Coefficients, dictionary: Dictionary, rows: Rows
) -> Coefficients:
    """Minus half the objective's gradient in the coefficients."""
    residual = objective.residual(matmul(coefficients, dictionary.values))
    return matmul(residual * rows.weights, dictionary.by_row)


def textbook_step(
    k: Int[Array, ""], direction: Coefficients, coefficients: Coefficients
) -> Coefficients:
    """Move 2 / (k + 2) of the way to the atom, or its negative, that lies furthest downhill."""
    best = jnp.argmax(jnp.abs(direction), axis=1, keepdims=True)
    vertex = jnp.where(jnp.arange(direction.shape[1]) == best, jnp.sign(direction), 0)
    return coefficients + 2 / (k.astype(vertex.dtype) + 2) * (vertex - coefficients)


def corrective_step(
    direction: Coefficients, coefficients: Coefficients, dictionary: Dictionary
) -> Coefficients:
    """Minimise Δ·gram·Δ - 2Δ·direction over the moves Δ that stay in the ball, by ADMM.

    With `direction` divided by the objective's curvature, that quadratic lies above the
    objective, and at β = 0 equals it.
    """
    steepest = jnp.max(jnp.abs(direction), axis=1, keepdims=True)
    penalty = _LEAST_PENALTY + _PENALTY * steepest
    level = jnp.maximum(jnp.sum(direction * coefficients, axis=1, keepdims=True), 0) / penalty

    def admm(_: int, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        inside, dual, level = state
        move = dictionary.regress(direction + penalty * (inside - dual - coefficients), penalty)
        point = inside + _RELAXATION * (coefficients + move - inside) + dual
        level = _threshold(jnp.abs(point), level)
        dual = jnp.clip(point, -level, level)
        return point - dual, dual, level

    start = coefficients, jnp.clip(direction / penalty, -level, level), level
    inside, _, _ = jax.lax.fori_loop(0, _ADMM_STEPS, admm, start)
    move = inside / jnp.maximum(jnp.sum(jnp.abs(inside), axis=1, keepdims=True), 1) - coefficients
    # ADMM stops early and need not descend, so an exact line search makes sure.
    bend = jnp.sum(matmul(move, dictionary.gram) * move, axis=1, keepdims=True)
    slope = jnp.sum(direction * move, axis=1, keepdims=True)
    return coefficients + jnp.clip(slope / jnp.maximum(bend, 1e-30), 0, 1) * move


def refit(
    objective: Objective, coefficients: Coefficients, dictionary: Dictionary, rows: Rows
) -> Coefficients:
    """Repeat the corrective step until no lane's objective falls any further."""
    curvature = objective.curvature()

    def step(current: Coefficients) -> tuple[Coefficients, Array]:
        direction = descent(objective, current, dictionary, rows)
        moved = corrective_step(direction / curvature, current, dictionary)
        fall = jnp.sum(direction * (moved - current), axis=1)
        size = jnp.sum(matmul(moved, dictionary.gram) * moved, axis=1)
        return moved, ~jnp.any(fall > _REFIT_TOLERANCE * size)

    return iterate(step, coefficients, _REFITS)


def _threshold(size: Coefficients, level: Float[Array, "lanes 1"]) -> Float[Array, "lanes 1"]:
    """One Newton step towards the level at which Σ max(size - level, 0) = 1, or 0 inside the ball.

    The level hardly moves between ADMM steps, so this stands in for a sort.
    """
    cut = jnp.minimum(jnp.maximum(level, _NEGLIGIBLE), jnp.max(size, axis=1, keepdims=True))
    above = (size >= cut).astype(size.dtype)
    total = jnp.sum(size * above, axis=1, keepdims=True)
    return jnp.maximum((total - 1) / jnp.sum(above, axis=1, keepdims=True), 0)
