"""Move predictions along given columns until those columns' estimating equations hold."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from fwpolicy.correction.evidence import (
    DIFFERENCE,
    Direction,
    Evidence,
    as_arrays,
    gather,
    interior,
    movement,
    ratio,
    slope,
)
from fwpolicy.frank_wolfe.linalg import solve_positive
from fwpolicy.frank_wolfe.rows import matmul
from fwpolicy.runtime.forks import needs_jax

_MAX_STEPS = 50
# An equation holds once its column's correlation with the residuals is below this.
_TOLERANCE = 1e-5
# A prior worth this share of one row keeps coefficients finite when no event is seen.
_RIDGE = 1e-3
# Added to the unit diagonal of Newton's matrix, so that collinear columns factorise in float32.
_JITTER = 1e-5


class Fluctuation(eqx.Module):
    """Corrected predictions, [control, treated], and how they were reached."""

    means: Float[Array, "n 2"]
    coefficients: Float[Array, " k"]
    solved: Bool[Array, ""]
    """Whether the estimating equations were solved within the limit on Newton steps."""


@needs_jax
@jax.jit
def fluctuate(
    columns: Float[ArrayLike, "n k"],
    treated: Bool[ArrayLike, " n"],
    response: Float[ArrayLike, " n"],
    means: Float[ArrayLike, "n 2"],
    inverse_chance: Float[ArrayLike, " n"],
    *,
    weights: Float[ArrayLike, " n"] | None = None,
    direction: Direction = DIFFERENCE,
    bounded: Bool[ArrayLike, ""],
) -> Fluctuation:
    """Shift arm a's mean by `direction[:, a] * (columns @ θ)`, on the logit scale if `bounded`.

    θ solves, for every column φ and with A the row's own arm,

        Σ weights · inverse_chance · direction[A] · φ · (response − corrected mean[A]) = 0,

    so the plug-in mean of φ times the contrast equals its doubly robust estimate. Columns may be
    collinear or all zero. The other arguments are those of `sieve`.
    """
    columns = jnp.asarray(columns, float)
    means, weights, direction, bounded = as_arrays(means, weights, direction, bounded)
    evidence = gather(treated, response, means, inverse_chance, weights, direction, bounded)
    coefficients, solved = _newton(columns, evidence)

    means = interior(means, bounded)
    means += movement(means, direction * matmul(columns, coefficients)[:, None], bounded)
    return Fluctuation(jnp.where(bounded, jnp.clip(means, 0, 1), means), coefficients, solved)


class _Iterate(NamedTuple):
    steps: Int[Array, ""]
    coefficients: Float[Array, " k"]
    moved: Float[Array, " n"]
    score: Float[Array, " k"]


def _newton(
    columns: Float[Array, "n k"], evidence: Evidence
) -> tuple[Float[Array, " k"], Bool[Array, ""]]:
    """Weighted least squares or logistic regression, with the predictions as an offset."""
    bounded, total = evidence.bounded, evidence.weights.sum()
    share = ratio(evidence.weights, total)
    # Columns and residuals are scaled to about 1, so no constant here depends on their units.
    design = jnp.where(share > 0, columns.T * evidence.direction, 0.0)
    scale = ratio(jnp.ones(()), jnp.sqrt(jnp.sum(design**2 * share, axis=1)))
    design *= scale[:, None]
    unit = jnp.where(bounded, 1.0, jnp.abs(evidence.residual).max())
    residual = ratio(evidence.residual, unit)
    ridge = jnp.where(bounded, _RIDGE / jnp.maximum(total, 1.0), 0.0)
    tolerance = _TOLERANCE * jnp.sqrt(jnp.sum(share * residual**2))

    def at(steps: Int[Array, ""], coefficients: Float[Array, " k"]) -> _Iterate:
        moved = movement(evidence.mean, matmul(coefficients, design), bounded)
        score = matmul(design, share * (residual - moved)) - ridge * coefficients
        return _Iterate(steps, coefficients, moved, score)

    def solved(now: _Iterate) -> Bool[Array, ""]:
        return jnp.abs(now.score).max() <= tolerance

    def step(now: _Iterate) -> _Iterate:
        curvature = share * jnp.maximum(slope(evidence.mean + now.moved, bounded), 0.0)
        hessian = matmul(design * curvature, design.T)
        diagonal = jnp.where(scale > 0, ridge + _JITTER * jnp.diag(hessian), 1.0)
        change = solve_positive(hessian + jnp.diag(diagonal), now.score)
        # The logistic loss's curvature grows at most e-fold for each unit of logit, so this
        # length always descends, with no line search, and tends to 1 near the solution.
        reach = jnp.abs(matmul(change, design)).max()
        length = jnp.where(bounded, ratio(jnp.log1p(reach), reach), 1.0)
        return at(now.steps + 1, now.coefficients + length * change)

    start = _Iterate(
        jnp.zeros((), int),
        jnp.zeros_like(scale),
        jnp.zeros_like(residual),
        matmul(design, share * residual),
    )
    end = jax.lax.while_loop(lambda now: ~solved(now) & (now.steps < _MAX_STEPS), step, start)
    return end.coefficients * scale * unit, solved(end)
