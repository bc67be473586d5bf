"""Boosted trees for what a regression missed, kept only on clear evidence."""

from collections.abc import Callable
from functools import partial

import numpy as np
from jaxtyping import Float
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from fwpolicy.nuisance.sparse_glm import working_residual

_CLEAR_EVIDENCE = 2.5
_one_thread = partial(ThreadpoolController().select(user_api="openmp").limit, limits=1)


def fit_boosted(
    bins: np.ndarray,
    arm: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    predictor: np.ndarray,
    seed: int,
) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
    """Fit, and return the function from bins to what the trees add to each arm's predictor.

    There are trees for the mean, then for each contrast. The first may split on the arm, but
    cannot see an effect that cancels between the arms.
    """
    arms, inputs = int(arm.max()) + 1, _with_arm(bins, arm)
    checking = np.random.default_rng(seed).random(len(arm)) < 0.3
    stages = []
    with _one_thread():
        for loading in [np.ones(arms), *np.eye(arms)[1:]]:
            residual, slope = working_residual(response, predictor, bounded)
            curvature = weights * slope
            if not loading.all():
                loading = loading - np.average(loading[arm], weights=curvature)
            along = loading[arm]
            trees = _boost(inputs, residual / slope / along, curvature * along**2, checking, seed)
            if trees is not None:
                predictor = predictor + along * trees.predict(inputs)
                stages.append((trees, loading))

    def predict(new: np.ndarray) -> np.ndarray:
        total = np.zeros((len(new), arms))
        with _one_thread():
            for trees, loading in stages:
                for a, along in enumerate(loading):
                    total[:, a] += along * trees.predict(_with_arm(new, a))
        return total

    return predict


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
