"""Minimise the Lagrangian at the corners of the λ grid, from which the rest of it follows.

At β = 0 the minimiser is the projection of benefit − λ·harm/4 onto the hull. With the contrasts
scaled so that the hull does not bind, that projection is linear in λ. So Frank-Wolfe solves for
the benefit (λ = 0) and for each harm (λ = ∞), and every λ is a mixture of those solutions.
"""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from fwpolicy import frank_wolfe
from fwpolicy.policies.design import MOST_ROWS, Design
from fwpolicy.policies.padding import Padded
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.arrays import namespace, needed, surely, to_host

_SPREAD = 0.1
_FEWEST_ROWS, _ROWS_EACH = 4096, 48


def project(
    features: Float[np.ndarray, "rows features"],
    contrasts: Float[np.ndarray, "folds rows criteria treated_arms"],
    weights: Float[np.ndarray, "folds rows"],
) -> list[AtomExpansion]:
    """Each fold's contrasts as sums of atoms, in their own units. Rows must be in random order."""
    xp, (folds, _, *shape) = namespace(contrasts), contrasts.shape
    flat = contrasts.reshape(folds, len(features), -1)
    offsets = _mean(flat, weights)
    centred = flat - offsets[:, None]
    spread = xp.sqrt(_mean(centred**2, weights))
    # A contrast that varies only by rounding is constant, so that its rows tie exactly.
    spread *= spread > max(1e-6, 100 * xp.finfo(flat.dtype).eps) * abs(offsets)
    lanes = np.arange(1) if surely(~spread.any()) else needed(spread.any(axis=0))
    targets = (centred * _SPREAD / xp.where(spread > 0, spread, np.inf)[:, None])[..., lanes]

    most = rows_to_project(features.shape[1])
    design = Design(features[:most])
    solved = _project(design.matrix, targets[:, :most], weights[:, :most])
    thetas = to_host(solved.thetas, flat).reshape(folds, -1, design.matrix.shape[1])
    # Each lane's atoms count towards its own contrast alone.
    picks = np.eye(flat.shape[-1])[lanes, None] * spread[:, None, None] / _SPREAD
    coefficients = to_host(solved.coefficients, flat).reshape(*picks.shape[:2], -1, 1) * picks
    return [
        design.expansion(atoms, own.reshape(-1, *shape), offset.reshape(shape))
        for atoms, own, offset in zip(thetas, coefficients, offsets, strict=True)
    ]


def rows_to_project(features: int) -> int:
    """Predictions hold no noise, so a few dozen rows for each feature are enough."""
    return min(frank_wolfe.padded_size(max(_ROWS_EACH * features, _FEWEST_ROWS)), MOST_ROWS)


def lower_projection(
    rows: int, features: int, folds: int, problem: Problem, treated_arms: int
) -> jax.stages.Lowered:
    """What `project` will run, if every contrast varies that can."""
    lanes = sum(
        treated_arms if each.response else int((np.ptp(np.atleast_2d(each.offset), 0) > 0).sum())
        for each in problem.priced.values()
    )
    return _project.lower(
        rows=min(rows, rows_to_project(features)), columns=1 + features, folds=folds, lanes=lanes
    )


@Padded
def _project(
    design: Float[Array, "rows columns"],
    targets: Float[Array, "folds rows lanes"],
    weights: Float[Array, "folds rows"],
) -> Any:
    # Each fold must standardise the columns on its own rows. One that is constant there, such as a
    # site that it leaves out, would otherwise get an arbitrary slope just where it is tested.
    return jax.vmap(frank_wolfe.project, in_axes=(None, 0, 0))(design, targets, weights)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum(axis=1, keepdims=True)
    return namespace(values).einsum("ji,jic->jc", shares, values)
