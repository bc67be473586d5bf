"""Give a model of the design the confounders that it missed.

Balance is linear in the basis. A better propensity also carries what a confounder does beyond that.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import chdtri, expit, log_expit, logit

from fwpolicy.balance.search import Basis

_FOLDS = 10
_EDGE, _RARE = 1e-4, 0.04
_LEVEL = 0.001


def refit_chance(
    basis: Basis,
    chance: Float[np.ndarray, "rows groups"],
    group: Int[np.ndarray, " rows"],
    event: Bool[np.ndarray, " rows"],
    weights: Float[np.ndarray, " rows"],
) -> Float[np.ndarray, "rows groups"]:
    """`chance` itself unless the confounders clearly improve it. Each row shows its `group`'s.

    Each block gives one cross-fitted index, and a logistic regression weighs those.
    """
    if not basis.confounders:
        return chance
    rows = np.arange(len(event))
    odds = logit(chance.clip(_EDGE, 1 - _EDGE))
    own = odds[rows, group]
    open_question = (np.abs(own) < logit(1 - 2 * _EDGE)) * weights
    if not open_question.any():
        return chance
    weights = open_question * open_question.sum() / (open_question @ open_question)
    fold = np.random.default_rng(0).permutation(len(event)) % _FOLDS
    others = (fold[:, None] != np.arange(_FOLDS)) * (weights * (event - expit(own)))[:, None]
    others = others.astype(np.float32) / weights.sum()
    indices = [
        (basis.columns[:, at] @ (basis.columns[:, at].T @ others))[rows, fold]
        for _, at in basis.confounders
    ]
    terms = np.column_stack([own, np.ones(len(own)), *indices])
    moves, gained = _logistic(terms, own, event, weights)
    if 2 * gained < chdtri(len(moves), _LEVEL):
        return chance
    refitted = expit(odds * (1 + moves[0]) + (terms[:, 1:] @ moves[1:])[:, None])
    # An index is too noisy to show that an arm is never given. Only counts can.
    refitted = refitted.clip(np.minimum(chance, _RARE), np.maximum(chance, 1 - _RARE))
    return np.where((chance > 0) & (chance < 1), refitted, chance)


def _logistic(
    terms: np.ndarray, offset: np.ndarray, event: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Newton's method with a weak prior: the coefficients, and the log likelihood that they add."""
    prior = np.average(terms**2, axis=0, weights=weights) + 1e-9

    def value(moves: np.ndarray) -> float:
        predictor = (offset + terms @ moves) * np.where(event, 1, -1)
        return float(weights @ log_expit(predictor) - prior @ moves**2 / 2)

    moves = np.zeros(terms.shape[1])
    best = start = value(moves)
    for _ in range(20):
        fitted = expit(offset + terms @ moves)
        curvature = (terms.T * (weights * fitted * (1 - fitted))) @ terms + np.diag(prior)
        step = np.linalg.solve(curvature, terms.T @ (weights * (event - fitted)) - prior * moves)
        while (reached := value(moves + step)) < best - 1e-6:
            step /= 2
        moves, done, best = moves + step, reached < best + 1e-3, reached
        if done:
            break
    return moves, best - start
