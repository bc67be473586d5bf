"""The default model of a response: a sparse GLM, then boosted trees for what it missed."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from fwpolicy.nuisance.sparse_glm import MOST_BOXES, fit_sparse_glm
from fwpolicy.nuisance.terms import Terms, expand
from fwpolicy.study.response import Response

_FEWEST_ROWS_FOR_TREES = 300


class DefaultLearner:
    """`sources` has the column that each feature comes from."""

    averages_folds = True

    def __init__(self, features: np.ndarray, sources: np.ndarray, seed: int) -> None:
        self.terms, self.seed = expand(features, sources), seed

    def fit(
        self, rows: np.ndarray, arm: np.ndarray, response: Response, weights: np.ndarray
    ) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
        data = arm[rows], response.values[rows], weights[rows], response.bounded
        predict = fit_default(self.terms.take(rows), *data, self.seed)
        return lambda new: predict(self.terms.take(new))


def fit_default(
    terms: Terms,
    arm: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    seed: int,
) -> Callable[[Terms], Float[np.ndarray, "rows arms"]]:
    """Fit, and return the function that predicts the mean under every arm."""
    if np.ptp(response) == 0:
        return lambda new: np.full((len(new.values), arm.max() + 1), response[0])
    weights = weights * weights.sum() / (weights**2).sum()
    centre, scale = (0.0, 1.0) if bounded else (response.mean(), response.std() / 2)
    response = (response - centre) / scale
    glm = fit_sparse_glm(terms, arm, response, weights, bounded)
    # Running out of boxes is the sign that there is more for trees to find.
    boosted = None
    if len(glm.boxes) == MOST_BOXES and len(arm) >= _FEWEST_ROWS_FOR_TREES:
        from fwpolicy.nuisance.boosting import fit_boosted  # scikit-learn is slow to import.

        predictor = glm.predict(terms)[np.arange(len(arm)), arm]
        boosted = fit_boosted(terms.bins, arm, response, weights, bounded, predictor, seed)

    def predict(new: Terms) -> np.ndarray:
        total = glm.predict(new)
        if boosted is not None:
            total += boosted(new.bins)
        return expit(total) if bounded else centre + scale * total

    return predict
