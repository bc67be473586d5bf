"""The Frank-Wolfe rounds, for many problems (lanes) that share their rows and their atoms."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from fwpolicy.frank_wolfe import oracle, weights
from fwpolicy.frank_wolfe.derivatives import without_derivative
from fwpolicy.frank_wolfe.hull import Dictionary
from fwpolicy.frank_wolfe.objective import Lanes, Objective, follow_lanes, map_lanes
from fwpolicy.frank_wolfe.padding import pad
from fwpolicy.frank_wolfe.rows import Rows, matmul
from fwpolicy.frank_wolfe.settings import Settings
from fwpolicy.frank_wolfe.starts import Survey

_PROJECTION = Settings(rounds=8, oracle_starts=3, oracle_steps=10, selective=True)
_FIXED = "The atoms and weights that Frank-Wolfe finds have no derivative."


class Solution(eqx.Module):
    """ψ = tanh(features @ thetas.T / 2) @ coefficients.T, with Σ|coefficients| ≤ the radius."""

    thetas: Float[Array, "atoms *indices d"]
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
    lanes = Lanes(jnp.asarray(benefit_mix), jnp.asarray(harm_mix), jnp.asarray(betas))
    rows, lanes = without_derivative((rows, lanes), _FIXED)
    state = run(rows, Survey(rows), lanes, settings)
    return Solution(rows.for_features(state.dictionary.thetas), state.coefficients)


def project(
    features: Float[Array, "n d"],
    targets: Float[Array, "n #lanes"],
    row_weights: Float[Array, " n"],
    radius: Float[ArrayLike, " #lanes"] = 1.0,
) -> Solution:
    """Project targets onto the hull, times a `radius`. The other arguments are as in `minimise`.

    The radius is positive and may be traced. It is one number or one for each lane, and a single
    target serves every radius. At ten times a target's spread it seldom binds; less regularises.

    Each lane has atoms of its own, along a leading axis of the solution. For unrelated targets that
    is as accurate as sharing them, and the cost grows with the lanes and not with their square.
    """
    rows = Rows(jnp.asarray(features), jnp.asarray(targets), jnp.asarray(row_weights))
    rows, radius = without_derivative((rows, radius), _FIXED)
    survey = Survey(rows)

    def solve(pick: Float[Array, "1 lanes"]) -> Solution:
        state = _grow(rows, survey, Objective(Lanes(pick, 0 * pick, None), rows), _PROJECTION)
        return Solution(rows.for_features(state.dictionary.thetas), state.coefficients)

    picks = jnp.eye(len(rows.contrasts), dtype=rows.weights.dtype)[:, None]
    radii = jnp.asarray(radius, picks.dtype).reshape(-1, 1, 1)
    solved = jax.vmap(solve)(picks / radii)
    return Solution(solved.thetas, solved.coefficients * radii)


def run(
    rows: Rows, survey: Survey, lanes: Lanes, settings: Settings, warm: Solution | None = None
) -> State:
    """Grow the dictionary at the anchor lanes, then solve every lane's weights on it."""
    anchors, nearest = choose_anchors(lanes, settings)
    at_anchors = None if warm is None else Solution(warm.thetas, warm.coefficients[anchors])
    state = _grow(rows, survey, Objective(lanes.take(anchors), rows), settings, at_anchors)
    if len(anchors) == len(lanes) and settings.step == "textbook":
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

    if warm is not None:
        own = pad(warm.coefficients, (len(lanes), len(dictionary.thetas)))
        own = jnp.asarray(own).at[anchors].set(state.coefficients)
        return State(dictionary, map_lanes(finish, lanes, rows, own))
    # On a fine grid, the lane before is a far better start than the anchor.
    before, anchor = lanes.take(jnp.arange(len(lanes)) - 1), lanes.take(anchors[nearest])
    follows = lanes.distance(before) <= lanes.distance(anchor)
    solved = follow_lanes(finish, lanes, rows, state.coefficients[nearest], follows)
    return State(dictionary, solved)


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


def _grow(
    rows: Rows,
    survey: Survey,
    objective: Objective,
    settings: Settings,
    warm: Solution | None = None,
) -> State:
    anchors = len(objective.benefit)
    width = anchors * settings.oracle_starts
    held = 1 if warm is None else len(warm.thetas)
    capacity = held + width * settings.rounds

    def one_round(k: Array, state: State) -> State:
        psi = matmul(state.coefficients, state.dictionary.values)
        beyond = state.dictionary if settings.step == "corrective" else None
        thetas = oracle.search(objective, psi, rows, survey, settings, beyond)
        dictionary = state.dictionary.add(held + k * width, thetas, rows)
        return State(
            dictionary, _step(k, objective, state.coefficients, dictionary, rows, settings)
        )

    coefficients = jnp.zeros((anchors, capacity), rows.weights.dtype)
    dictionary = Dictionary.start(capacity, rows, settings.family)
    if warm is not None:
        dictionary = dictionary.add(1, rows.for_columns(warm.thetas[1:]), rows)
        coefficients = coefficients.at[:, :held].set(warm.coefficients)
    elif settings.step == "corrective":  # start from the best constant, as far as one step finds it
        level = rows.mean(objective.residual(coefficients[:, :1]) / objective.curvature())
        coefficients = coefficients.at[:, 0].set(jnp.clip(level, -1, 1))
    start = State(dictionary, coefficients)
    return jax.lax.fori_loop(0, settings.rounds, one_round, start) if settings.rounds else start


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
