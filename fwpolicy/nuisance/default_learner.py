"""The default model of a response: a sparse GLM, then boosted trees for what it missed."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

from fwpolicy.nuisance.sparse_glm import MOST_BOXES, fit_sparse_glm, working_residual
from fwpolicy.nuisance.terms import Terms

_FEWEST_ROWS_FOR_TREES = 300
_CLEAR_EVIDENCE = 2.5


def fit_default(
    terms: Terms,
    arm: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    seed: int,
) -> Callable[[Terms], Float[np.ndarray, "rows arms"]]:
    """Fit, and return the function that predicts the mean under every arm."""
    arms = int(arm.max()) + 1
    if np.ptp(response) == 0:
        return lambda new: np.full((len(new.values), arms), response[0])
    weights = weights * weights.sum() / (weights**2).sum()
    centre, scale = (0.0, 1.0) if bounded else (response.mean(), response.std() / 2)
    response = (response - centre) / scale
    glm = fit_sparse_glm(terms, arm, response, weights, bounded)
    predictor = glm.predict(terms)[np.arange(len(arm)), arm]

    stages = []
    # Running out of boxes is the sign that there is more for trees to find.
    if len(glm.boxes) == MOST_BOXES and len(arm) >= _FEWEST_ROWS_FOR_TREES:
        checking = np.random.default_rng(seed).random(len(arm)) < 0.3
        for loading in [np.ones(arms), *np.eye(arms)[1:]]:
            residual, slope = working_residual(response, predictor, bounded)
            curvature = weights * slope
            if not loading.all():
                loading = loading - np.average(loading[arm], weights=curvature)
            along = loading[arm]
            trees = _boost(
                terms.bins, residual / slope / along, curvature * along**2, checking, seed
            )
            if trees is not None:
                predictor = predictor + along * trees.predict(terms.bins)
                stages.append((trees, loading))

    def predict(new: Terms) -> np.ndarray:
        total = glm.predict(new)
        for trees, loading in stages:
            total += np.outer(trees.predict(new.bins), loading)
        return expit(total) if bounded else centre + scale * total

    return predict


def _boost(
    bins: np.ndarray, target: np.ndarray, weights: np.ndarray, checking: np.ndarray, seed: int
) -> HistGradientBoostingRegressor | None:
    """Trees for a working residual, or None unless they clearly predict rows held back."""
    weights = weights / weights.mean()
    trees = HistGradientBoostingRegressor(
        learning_rate=0.25,
        max_iter=150,
        max_leaf_nodes=6 if len(bins) < 10_000 else 16,
        min_samples_leaf=20,
        l2_regularization=30.0,
        early_stopping=True,
        n_iter_no_change=4,
        tol=1e-3 * np.average(target**2, weights=weights),
        random_state=seed,
    )
    trees.fit(
        bins[~checking],
        target[~checking],
        sample_weight=weights[~checking],
        X_val=bins[checking],
        y_val=target[checking],
        sample_weight_val=weights[checking],
    )
    agreement = (weights * target)[checking] * trees.predict(bins[checking])
    if agreement.sum() <= _CLEAR_EVIDENCE * np.sqrt((agreement**2).sum()):
        return None
    best = max(int(np.argmax(trees.validation_score_)), 1)
    return trees.set_params(early_stopping=False, max_iter=best).fit(bins, target, weights)
