"""Minimise the Lagrangian at the corners of the λ grid, from which the rest of it follows.

At β = 0 the minimiser is the projection of benefit − λ·harm/4 onto the hull. With the contrasts
scaled so that the hull does not bind, that projection is linear in λ. So Frank-Wolfe solves for
the benefit (λ = 0) and for each harm (λ = ∞), and every λ is a mixture of those solutions.
"""

import jax
import numpy as np
from jaxtyping import Float

from fwpolicy import frank_wolfe
from fwpolicy.policies.design import MOST_ROWS, Design, pad, padded
from fwpolicy.policies.expansion import Surfaces
from fwpolicy.runtime.compiling import program

_SPREAD = 0.1
# Each fold must standardise the columns on its own rows. One that is constant there, such as a
# site that it leaves out, would otherwise get an arbitrary slope just where that fold is judged.
_project_by_fold = jax.vmap(frank_wolfe.project, in_axes=(None, 0, 0))


def project(
    features: Float[np.ndarray, "rows features"],
    contrasts: Float[np.ndarray, "folds rows criteria treated_arms"],
    weights: Float[np.ndarray, "folds rows"],
) -> list[Surfaces]:
    """Each fold's contrasts as surfaces, in their own units. Rows must be in random order."""
    folds, _, *shape = contrasts.shape
    flat = contrasts.reshape(folds, len(features), -1)
    offsets = _mean(flat, weights)
    centred = flat - offsets[:, None]
    spread = np.sqrt(_mean(centred**2, weights))
    # A contrast that varies only by rounding is constant, so that its rows tie exactly.
    spread *= spread > 1e-6 * np.abs(offsets)
    lanes = np.flatnonzero(spread.any(axis=0)) if spread.any() else np.arange(1)
    targets = (centred * _SPREAD / np.where(spread > 0, spread, np.inf)[:, None])[..., lanes]

    design = Design(features[:MOST_ROWS])
    by_fold = (pad(part[:, :MOST_ROWS], 1) for part in (targets, weights))
    solved = program(_project_by_fold)(design.matrix, *by_fold)
    thetas = np.asarray(solved.thetas).reshape(folds, -1, design.matrix.shape[1])
    # Each lane's atoms count towards its own contrast alone.
    picks = np.eye(flat.shape[-1])[lanes, None] * spread[:, None, None] / _SPREAD
    coefficients = np.asarray(solved.coefficients).reshape(folds, len(lanes), -1, 1) * picks
    return [
        design.surfaces(atoms, own.reshape(-1, *shape), offset.reshape(shape))
        for atoms, own, offset in zip(thetas, coefficients, offsets, strict=True)
    ]


def lower_projection(rows: int, features: int, folds: int, lanes: int) -> jax.stages.Lowered:
    """The program that `project` will run, if that many `lanes` of the contrasts vary."""
    rows = min(rows, MOST_ROWS)
    by_fold = padded((folds, rows, lanes), 1), padded((folds, rows), 1)
    return program(_project_by_fold).lower(padded((rows, 1 + features), 0, 1), *by_fold)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("ji,jic->jc", weights / weights.sum(axis=1, keepdims=True), values)
