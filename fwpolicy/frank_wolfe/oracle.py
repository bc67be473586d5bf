"""The oracle: a local search, by optax, for the atoms that lead furthest downhill."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe import starts
from fwpolicy.frank_wolfe.hull import Dictionary
from fwpolicy.frank_wolfe.objective import Objective
from fwpolicy.frank_wolfe.rows import Rows, matmul
from fwpolicy.frank_wolfe.settings import Settings

_FIRST_RATE, _LAST_RATE = 0.18, 0.036  # as shares of 1 + |θ|
_MOMENTUM = 0.5
_RIDGE = 5e-5
_LEAST_NOVELTY = 5e-4  # an atom nearer than this to the span would need too large a weight


def search(
    objective: Objective,
    psi: Float[Array, "lanes n"],
    rows: Rows,
    survey: starts.Survey,
    settings: Settings,
    beyond: Dictionary | None,
) -> Float[Array, "found *indices d"]:
    """`settings.oracle_starts` atoms for each lane, lane by lane.

    With r the residual, an atom a has the lead |E[r·a]| - E[r·ψ], half its Frank-Wolfe gap.
    Without `beyond` the search maximises that, as the textbook oracle does. With it, the lead is
    divided by the atom's distance from the span of that dictionary. The square of that ratio is
    the fall in the objective once the weights are refitted, so smooth targets get smooth atoms.
    """
    family, residual = settings.family, objective.residual(psi)
    toll = rows.mean(residual * psi)[:, None]

    def assess(thetas: Float[Array, "lanes atoms *indices d"]) -> tuple[Array, Array]:
        """Each atom's merit, and a positive multiple of its derivative in each row's xθ."""
        values = family.values(thetas, rows.columns)
        product = rows.mean(residual[:, None] * values)
        merit = jnp.abs(product) - toll
        pull = jnp.sign(product)[..., None] * residual[:, None]
        if beyond is not None:
            known = beyond.regress(matmul(values * rows.weights, beyond.by_row), _RIDGE)
            fresh = values - matmul(known, beyond.values)
            novelty = jnp.maximum(rows.mean(fresh * values), 0) + _LEAST_NOVELTY
            pull = pull - (jnp.maximum(merit, 0) / novelty)[..., None] * fresh
            merit = merit * jax.lax.rsqrt(novelty)
        return merit, family.pull_back(pull, thetas, rows.columns, values) * rows.weights

    schedule = optax.linear_schedule(_FIRST_RATE, _LAST_RATE, settings.oracle_steps)
    optimiser = optax.sgd(schedule, _MOMENTUM)

    def climb(_: int, state: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        thetas, memory = state
        pull = assess(thetas)[1]
        slopes = matmul(pull, rows.tamed)
        free = (thetas != 0) | starts.admitted(slopes, pull, rows, settings.selective)
        reach = 1 + jnp.linalg.norm(thetas, axis=-1, keepdims=True)
        update, memory = optimiser.update(-reach * starts.unit(jnp.where(free, slopes, 0)), memory)
        return thetas + update, memory

    candidates = family.starts(starts.propose(rows, survey, residual, toll, settings))
    _, best = jax.lax.top_k(assess(candidates)[0], settings.oracle_starts)
    thetas = jnp.take_along_axis(
        candidates, jnp.expand_dims(best, range(2, candidates.ndim)), axis=1
    )
    thetas, _ = jax.lax.fori_loop(0, settings.oracle_steps, climb, (thetas, optimiser.init(thetas)))
    return thetas.reshape(-1, *thetas.shape[2:])
