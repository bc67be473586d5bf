"""The hull as a learner: each arm's response by Frank-Wolfe, with the hull's radii as lanes.

A sum of a few atoms follows a response that bends along a direction, such as a threshold in a
score, which polynomials and steps in single features can only approach.
"""

from itertools import combinations, product
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from fwpolicy import frank_wolfe
from fwpolicy.policies.design import Design
from fwpolicy.policies.padding import Padded
from fwpolicy.study.response import Observations
from fwpolicy.study.scales import unit_scores

RADII = np.array([1.5, 2.5, 4.0])
"""In standard deviations of the response."""
_MOST_ROWS, _MOST_FEATURES = 3072, 15
_SPREAD = 0.1


def fit_hulls(
    features: Float[np.ndarray, "rows features"], fold: Int[np.ndarray, " rows"], seen: Observations
) -> Float[np.ndarray, "folds rows arms radii"]:
    """Entry [j, i] never saw fold j nor row i's own, and is 0 where those are the same."""
    folds, arms = int(fold.max()) + 1, seen.means.shape[1]
    design, counted = Design(features), seen.received * seen.weights[:, None]
    matrix = design.matrix[: len(features), : 1 + features.shape[1]]
    jobs = list(product(combinations(range(folds), 2), range(arms)))
    order = np.random.default_rng(0).permutation(len(fold))
    training = [
        order[((counted[:, arm] > 0) & ~np.isin(fold, pair))[order]][:_MOST_ROWS]
        for pair, arm in jobs
    ]
    size, width = max(map(len, training)), 1 + min(features.shape[1], _MOST_FEATURES)
    designs, targets = np.zeros((len(jobs), size, width)), np.zeros((len(jobs), size))
    weights, fits = np.zeros_like(targets), []
    for job, rows in enumerate(training):
        values, own = seen.values[rows], seen.weights[rows]
        level = np.average(values, weights=own)
        spread = np.sqrt(np.average((values - level) ** 2, weights=own))
        columns = _strongest(matrix[rows], values, own, width)
        designs[job, : len(rows)], weights[job, : len(rows)] = matrix[rows][:, columns], own
        targets[job, : len(rows)] = _SPREAD * (values - level) / (spread or 1)
        fits.append((columns, level, spread / _SPREAD))

    solved = jax.tree.map(np.asarray, _solve(designs, targets, weights))
    means = np.zeros((folds, len(fold), arms, len(RADII)))
    for (pair, arm), (columns, level, unit), thetas, coefficients in zip(
        jobs, fits, solved.thetas, solved.coefficients, strict=True
    ):
        for j, k in (pair, pair[::-1]):
            atoms = np.tanh(thetas[..., :width] / 2 @ matrix[fold == k][:, columns].T)
            means[j, fold == k, arm] = level + unit * np.matmul(coefficients, atoms)[:, 0].T
    return means.clip(0, 1) if seen.bounded else means


def _strongest(matrix: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int) -> Any:
    """The intercept, and the columns whose lines and squares say most about the values."""
    scores, centred = unit_scores(values[None], weights)[0], matrix - matrix.mean(axis=0)
    lines, squares = ((scores @ c) ** 2 / (c.var(axis=0) + 1e-6) for c in (centred, centred**2))
    strength = lines + squares
    return np.append(0, 1 + np.sort(np.argsort(-strength[1:], kind="stable")[: count - 1]))


@Padded
def _solve(
    designs: Float[Array, "jobs rows columns"],
    targets: Float[Array, "jobs rows"],
    weights: Float[Array, "jobs rows"],
) -> Any:
    radii = (_SPREAD * RADII).astype(targets.dtype)
    return jax.vmap(frank_wolfe.project, (0, 0, 0, None))(
        designs, targets[..., None], weights, radii
    )
