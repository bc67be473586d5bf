"""The Frank-Wolfe rounds, for many problems (lanes) that share their rows and their atoms."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe import oracle, weights
from fwpolicy.frank_wolfe.hull import Dictionary
from fwpolicy.frank_wolfe.objective import Lanes, Objective, map_lanes
from fwpolicy.frank_wolfe.rows import Rows, matmul
from fwpolicy.frank_wolfe.settings import Settings


class Solution(eqx.Module):
    """ψ = tanh(features @ thetas.T / 2) @ coefficients.T, with Σ|coefficients| ≤ 1 in each lane."""

    thetas: Float[Array, "atoms d"]
    coefficients: Float[Array, "lanes atoms"]


class State(eqx.Module):
    """The shared atoms, and each lane's signed weights on them."""

    dictionary: Dictionary
    coefficients: Float[Array, "lanes atoms"]


def minimise(
    features: Float[Array, "n d"],
    contrasts: Float[Array, "n contrasts"],
    row_weights: Float[Array, " n"],
    benefit_mix: Float[Array, "lanes contrasts"],
    harm_mix: Float[Array, "lanes contrasts"],
    betas: Float[Array, " lanes"],
    *,
    settings: Settings,
) -> Solution:
    """Minimise E[ψ² - 2ψ·benefit + σ_β(ψ)·λ·harm] over the hull, in every lane.

    Lane g has benefit `contrasts @ benefit_mix[g]` and λ·harm `contrasts @ harm_mix[g]`.
    `features` are finite and scaled to a spread near 1, with the intercept as column 0. Rows of
    weight 0 and constant columns have no effect. Nothing is checked and nothing is jitted here.
    """
    rows = Rows(jnp.asarray(features), jnp.asarray(contrasts), jnp.asarray(row_weights))
    lanes = Lanes(
        jnp.asarray(benefit_mix),
        jnp.asarray(harm_mix),
        None if settings.quadratic else jnp.asarray(betas),
    )

    def solve(group: Lanes) -> Solution:
        state = run(rows, group, settings)
        return Solution(rows.for_features(state.dictionary.thetas), state.coefficients)

    if not settings.separate:
        return solve(lanes)
    each = jax.vmap(solve)(jax.tree.map(lambda leaf: leaf[:, None], lanes))
    own = jnp.eye(len(lanes), dtype=each.coefficients.dtype)[..., None] * each.coefficients
    return Solution(each.thetas.reshape(-1, features.shape[1]), own.reshape(len(lanes), -1))


def run(rows: Rows, lanes: Lanes, settings: Settings) -> State:
    """Grow the dictionary at the anchor lanes, then solve every lane's weights on it."""
    anchors, nearest = choose_anchors(lanes, settings)
    state = _grow(rows, Objective(lanes.take(anchors), rows), settings)
    if len(anchors) == len(lanes) and (settings.quadratic or settings.step == "textbook"):
        return state
    dictionary = state.dictionary

    def finish(objective: Objective, start: Array) -> Array:
        if settings.step == "corrective":
            return weights.refit(objective, start, dictionary, rows)
        return jax.lax.fori_loop(
            0,
            settings.rounds,
            lambda k, current: _step(k, objective, current, dictionary, rows, settings),
            jnp.zeros_like(start),
        )

    return State(dictionary, map_lanes(finish, lanes, rows, state.coefficients[nearest]))


def choose_anchors(
    lanes: Lanes, settings: Settings
) -> tuple[Int[Array, " anchors"], Int[Array, " lanes"]]:
    """The lanes at which the oracle runs, evenly spaced in the order of λ, and each lane's own."""
    count, anchors = len(lanes), settings.oracle_lanes
    if count <= anchors:
        return jnp.arange(count), jnp.arange(count)
    order = jnp.argsort(jnp.sum(jnp.abs(lanes.harm_mix), axis=1))
    ranks = (2 * jnp.arange(anchors) + 1) * count // (2 * anchors)
    return order[ranks], jnp.argsort(order) * anchors // count


def _grow(rows: Rows, objective: Objective, settings: Settings) -> State:
    anchors = len(objective.benefit)
    width = anchors * settings.oracle_starts
    capacity = 1 + width * settings.rounds

    def one_round(k: Array, state: State) -> State:
        psi = matmul(state.coefficients, state.dictionary.values)
        beyond = state.dictionary if settings.step == "corrective" else None
        thetas = oracle.search(objective, psi, rows, settings, beyond)
        dictionary = state.dictionary.add(1 + k * width, thetas, rows)
        return State(
            dictionary, _step(k, objective, state.coefficients, dictionary, rows, settings)
        )

    coefficients = jnp.zeros((anchors, capacity), rows.weights.dtype)
    if settings.step == "corrective":  # start from the best constant, as far as one step finds it
        level = rows.mean(objective.residual(coefficients[:, :1]) / objective.curvature())
        coefficients = coefficients.at[:, 0].set(jnp.clip(level, -1, 1))
    start = State(Dictionary.start(capacity, rows), coefficients)
    return jax.lax.fori_loop(0, settings.rounds, one_round, start)


def _step(
    k: Int[Array, ""],
    objective: Objective,
    coefficients: Float[Array, "lanes atoms"],
    dictionary: Dictionary,
    rows: Rows,
    settings: Settings,
) -> Float[Array, "lanes atoms"]:
    direction = weights.descent(objective, coefficients, dictionary, rows)
    if settings.step == "textbook":
        return weights.textbook_step(k, direction, coefficients)
    return weights.corrective_step(direction / objective.curvature(), coefficients, dictionary)
