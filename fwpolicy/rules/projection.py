"""Minimise the Lagrangian at the corners of the λ grid, from which the rest of it follows.

At β = 0 the minimiser is the projection of benefit − λ·harm/4 onto the hull. With the contrasts
scaled so that the hull does not bind, that projection is linear in λ. So Frank-Wolfe solves for
the benefit (λ = 0) and for each harm (λ = ∞), and every λ is a mixture of those solutions.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from fwpolicy.frank_wolfe import PROJECTION, Solution, minimise
from fwpolicy.rules.design import MOST_ROWS, Design, pad
from fwpolicy.rules.surfaces import Surfaces

_SPREAD = 0.1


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
    solved = _minimise_by_fold(design.matrix, *by_fold)
    coefficients = np.zeros((folds, solved.thetas.shape[1], flat.shape[-1]))
    coefficients[..., lanes] = np.asarray(solved.coefficients).transpose(0, 2, 1)
    coefficients *= spread[:, None] / _SPREAD
    return [
        design.surfaces(thetas, own.reshape(-1, *shape), offset.reshape(shape))
        for thetas, own, offset in zip(
            np.asarray(solved.thetas), coefficients, offsets, strict=True
        )
    ]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("ji,jic->jc", weights / weights.sum(axis=1, keepdims=True), values)


@jax.jit
def _minimise_by_fold(design: jax.Array, targets: jax.Array, weights: jax.Array) -> Solution:
    corners = jnp.eye(targets.shape[-1], dtype=targets.dtype)

    def one(target: jax.Array, weight: jax.Array) -> Solution:
        zeros = jnp.zeros_like(corners)
        return minimise(design, target, weight, corners, zeros, zeros[0], settings=PROJECTION)

    return jax.vmap(one)(targets, weights)
