"""Algorithm 1 of the constrained EP-learner: minimise the Lagrangian for each fold, β and λ."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from fwpolicy.frank_wolfe import Settings, Solution, minimise
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.design import MOST_ROWS, Design
from fwpolicy.policies.padding import pad
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.smooth import chance
from fwpolicy.policies.smooth.targeting import Targeting, target_grid
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.compiling import quick_jit
from fwpolicy.study.study import OUTCOME, Study

_BETAS = (0.0, 0.05, 0.1, 0.25, 0.5)
# Values of λ times the mean size of the harm. At 8, no benefit pays for a harm of that size.
_COSTS = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 32.0, 64.0)
_LARGEST_LAMBDA, _LARGEST_BETA = 1e6, 100.0

Axis = tuple[float, ...] | None


@dataclass(frozen=True)
class Curve:
    """One fold's policies at one β: nobody (ψ = −1), then the solutions by falling λ.

    The totals are plug-in ones, over the rows that the fold learned from.
    """

    beta: float
    lambdas: Float[np.ndarray, " points"]
    psi: AtomExpansion
    gains: Float[np.ndarray, " points"]
    harms: Float[np.ndarray, " points"]
    spreads: Float[np.ndarray, " points"]
    """The standard deviation that the models expect in one row's score for the harm."""
    steps: Float[np.ndarray, " points"]
    """The mean absolute change in the chance of treatment from the point before."""


def read_grid(study: Study, problem: Problem, lambdas: Any, betas: Any) -> tuple[Axis, Axis]:
    """The user's λ and β, for a problem that the smooth rule can take."""
    if len(study.arms) > 2:
        raise ValueError(f"rule='smooth' takes two arms, not {study.arms}. Use rule='sharp'.")
    if len(problem.maxima) > 1:
        raise ValueError(
            f"rule='smooth' takes one limit, not {list(problem.maxima)}. "
            "Use rule='sharp' for several."
        )
    return _read_axis(lambdas, "lambdas", _LARGEST_LAMBDA), _read_axis(
        betas, "betas", _LARGEST_BETA
    )


def _read_axis(given: Any, name: str, largest: float) -> Axis:
    if given is None:
        return None
    message = f"{name} must be one or more numbers from 0 to {largest:,.0f}, not {given!r}."
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError(message) from None
    numbers = values.dtype.kind in "iuf" and values.ndim <= 1 and values.size > 0
    if not numbers or not ((values >= 0) & (values <= largest)).all():
        raise ValueError(message)
    return tuple(np.unique(values).astype(float).tolist())


def outcome_spans(study: Study, training: Contrasts) -> Float[np.ndarray, " folds"]:
    """The range of the outcome among the rows that each fold learns from, or 1 if it has none."""
    values = study.responses[OUTCOME].values[training.rows]
    used = (training.weights > 0) & ~np.isnan(values)
    return np.array([np.ptp(values[own]) or 1.0 for own in used])


def solve_grid(
    features: Float[np.ndarray, "rows features"],
    training: Contrasts,
    spans: Float[np.ndarray, " folds"],
    lambdas: Axis,
    betas: Axis,
    targeting: Targeting | None,
) -> list[list[Curve]]:
    """Each fold's curves, by falling β.

    Dividing by `spans` puts each fold's outcome on [0, 1]. With `targeting`, each grid point
    corrects the contrasts for itself.
    """
    features = features[training.rows[:MOST_ROWS]]
    weights = training.weights[:, :MOST_ROWS]
    shares = weights / weights.sum(axis=1, keepdims=True)
    units = np.column_stack([spans, np.ones_like(spans)])
    # With no limit the harm is 0.
    absent = (0, 0), (0, 0), (0, 2 - training.values.shape[2])
    contrasts = np.pad(training.values[:, :MOST_ROWS, :, 0], absent) / units[:, None]
    variances = np.pad(training.variances[:, :MOST_ROWS, :, 0], absent)[..., 1]

    falling_betas = np.sort(betas or _BETAS)[::-1]
    harm_sizes = np.maximum(np.sum(shares * np.abs(contrasts[..., 1]), axis=1), 1e-6)
    by_fold = np.outer(1 / harm_sizes, _COSTS) if lambdas is None else [lambdas] * len(spans)
    falling_lambdas = np.sort(by_fold)[:, ::-1]
    lane_lambdas = falling_lambdas.repeat(len(falling_betas), axis=1)
    lane_betas = np.tile(falling_betas, falling_lambdas.shape[1])

    design = Design(features)
    curves: list[list[Curve]] = []
    for j, unit in enumerate(units):
        grid = design.matrix, pad(weights[j], 0), pad(lane_lambdas[j]), pad(lane_betas)
        own = pad(contrasts[j].T[:, None], 2)
        if targeting is not None:
            own = target_grid(_solve_lanes, grid, own, targeting.for_fold(j, unit))
        solved = quick_jit(_solve_lanes)(own, *grid)
        coefficients = np.asarray(solved.coefficients, dtype=np.float64).T[..., None]
        offsets = np.zeros((len(lane_betas), 1))
        lanes = design.expansion(np.asarray(solved.thetas), coefficients, offsets)
        chances = chance(lanes(features)[..., 0], lane_betas).T
        gains, harms = (chances * np.asarray(own)[..., : len(features)]) @ shares[j] * unit[:, None]
        spreads = np.sqrt(chances**2 @ (shares[j] * variances[j]))
        curves.append([])
        for b, beta in enumerate(falling_betas):
            at = slice(b, None, len(falling_betas))
            steps = np.abs(np.diff(chances[at], axis=0, prepend=0)) @ shares[j]
            totals = (np.append(0, total) for total in (gains[at], harms[at], spreads[at], steps))
            points = np.append(np.inf, falling_lambdas[j])
            curves[j].append(Curve(float(beta), points, _from_nobody(lanes, at), *totals))
    return curves


def _from_nobody(lanes: AtomExpansion, at: slice) -> AtomExpansion:
    """Those lanes with the constant −1 before them, and without the atoms that none of them use."""
    used = lanes.coefficients[:, at].any(axis=(1, 2))
    return AtomExpansion(
        lanes.intercepts[used],
        lanes.slopes[:, used],
        np.insert(lanes.coefficients[used, at], 0, 0, axis=1),
        np.insert(lanes.offsets[at], 0, -1, axis=0),
    )


@jax.jit
def _solve_lanes(
    contrasts: Float[jax.Array, "2 #lanes rows"],
    design: Float[jax.Array, "rows columns"],
    weights: Float[jax.Array, " rows"],
    lambdas: Float[jax.Array, " lanes"],
    betas: Float[jax.Array, " lanes"],
) -> Solution:
    """The benefit and the harm may be shared by all lanes, or each lane's own."""
    own = contrasts.shape[1]
    picks = jnp.broadcast_to(jnp.eye(own, dtype=design.dtype), (len(betas), own))
    return minimise(
        design,
        contrasts.reshape(2 * own, -1).T,
        weights,
        jnp.hstack([picks, 0 * picks]),
        jnp.hstack([0 * picks, lambdas[:, None] * picks]),
        betas,
        settings=Settings(),
    )
