"""The default model of a response: a sparse GLM, then boosted trees for what it missed."""

from collections.abc import Callable, Iterator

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
    if np.ptp(response) == 0:
        return lambda new: np.full((len(new.values), arm.max() + 1), response[0])
    weights = weights * weights.sum() / (weights**2).sum()
    centre, scale = (0.0, 1.0) if bounded else (response.mean(), response.std() / 2)
    response = (response - centre) / scale
    glm = fit_sparse_glm(terms, arm, response, weights, bounded)
    # Running out of boxes is the sign that there is more for trees to find.
    stages = []
    if len(glm.boxes) == MOST_BOXES and len(arm) >= _FEWEST_ROWS_FOR_TREES:
        predictor = glm.predict(terms)[np.arange(len(arm)), arm]
        stages = list(_tree_stages(terms.bins, arm, response, weights, bounded, predictor, seed))

    def predict(new: Terms) -> np.ndarray:
        total = glm.predict(new)
        for trees, loading in stages:
            for a, along in enumerate(loading):
                total[:, a] += along * trees.predict(_with_arm(new.bins, a))
        return expit(total) if bounded else centre + scale * total

    return predict


def _tree_stages(
    bins: np.ndarray,
    arm: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    predictor: np.ndarray,
    seed: int,
) -> Iterator[tuple[HistGradientBoostingRegressor, Float[np.ndarray, " arms"]]]:
    """Trees for the mean, then for each contrast, with how they load on the arms.

    The first may split on the arm, but cannot see an effect that cancels between the arms.
    """
    arms, inputs = int(arm.max()) + 1, _with_arm(bins, arm)
    checking = np.random.default_rng(seed).random(len(arm)) < 0.3
    for loading in [np.ones(arms), *np.eye(arms)[1:]]:
        residual, slope = working_residual(response, predictor, bounded)
        curvature = weights * slope
        if not loading.all():
            loading = loading - np.average(loading[arm], weights=curvature)
        along = loading[arm]
        trees = _boost(inputs, residual / slope / along, curvature * along**2, checking, seed)
        if trees is not None:
            predictor = predictor + along * trees.predict(inputs)
            yield trees, loading


def _with_arm(bins: np.ndarray, arm: np.ndarray | int) -> np.ndarray:
    return np.column_stack([bins, np.broadcast_to(arm, len(bins)).astype(bins.dtype)])


def _boost(
    bins: np.ndarray, target: np.ndarray, weights: np.ndarray, checking: np.ndarray, seed: int
) -> HistGradientBoostingRegressor | None:
    """Trees for a working residual, or None unless they clearly predict rows held back."""
    weights = weights / weights.mean()
    trees = HistGradientBoostingRegressor(
        learning_rate=0.25,
        max_iter=150,
        max_leaf_nodes=16,
        min_samples_leaf=10,
        l2_regularization=10.0,
        early_stopping=True,
        n_iter_no_change=6,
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
