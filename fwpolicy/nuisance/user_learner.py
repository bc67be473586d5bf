"""A user's scikit-learn estimators, cloned, seeded and fitted once for each arm."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.study.study import OUTCOME, Study

PROPENSITY = "propensity"


def read_learners(learners: Any, study: Study) -> dict[str, Any]:
    """Estimators by the response that they model. One alone models every response."""
    if learners is None:
        return {}
    if not isinstance(learners, Mapping):
        learners = dict.fromkeys(study.responses, learners)
    events = [name for name in study.responses if name != OUTCOME]
    known = list(dict.fromkeys([*study.responses, *(["adverse"] if events else []), PROPENSITY]))
    for name, estimator in learners.items():
        if name not in known:
            raise ValueError(f"learners has the key {name!r}, which is not among {known}.")
        methods = all(hasattr(estimator, method) for method in ("fit", "predict", "get_params"))
        if isinstance(estimator, type) or not methods:
            raise ValueError(f"learners must hold scikit-learn estimators, not {estimator!r}.")
        if _classifies(estimator) and not hasattr(estimator, "predict_proba"):
            raise ValueError(f"learners: the classifier for {name} has no predict_proba.")
    if PROPENSITY in learners and study.propensity is not None:
        raise ValueError("Give either propensity= or learners['propensity'], not both.")
    chosen = {event: learners["adverse"] for event in events if "adverse" in learners}
    chosen |= learners
    for name, response in study.responses.items():
        if name in chosen and _classifies(chosen[name]) and not response.binary:
            raise ValueError(f"learners: {name} is not binary, so it needs a regressor.")
    return chosen


def _classifies(estimator: Any) -> bool:
    tags = getattr(estimator, "__sklearn_tags__", None)
    return hasattr(estimator, "predict_proba") or bool(
        tags and tags().estimator_type == "classifier"
    )


def fit_user(
    estimator: Any,
    features: np.ndarray,
    arm: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    bounded: bool,
    seed: int,
) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
    """Fit, and return the function that predicts the mean under every arm."""
    models = [
        _fit_one(estimator, features[arm == a], response[arm == a], weights[arm == a], seed)
        for a in range(arm.max() + 1)
    ]

    def predict(new: np.ndarray) -> np.ndarray:
        means = np.column_stack([model(new) for model in models]).astype(np.float64)
        if not np.isfinite(means).all():
            raise ValueError(f"learners: {type(estimator).__name__} predicted NaN or infinity.")
        return np.clip(means, 0, 1) if bounded else means

    return predict


def _fit_one(
    estimator: Any, features: np.ndarray, response: np.ndarray, weights: np.ndarray, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    from sklearn.base import clone  # Slow to import, and the default learner seldom needs it.
    from sklearn.utils.validation import has_fit_parameter

    if np.ptp(response) == 0:
        return lambda new: np.full(len(new), response[0])
    model = clone(estimator)
    settings = model.get_params()
    unseeded = [key for key in settings if key.endswith("random_state") and settings[key] is None]
    model.set_params(**dict.fromkeys(unseeded, seed))
    weighted = np.ptp(weights) > 0 and has_fit_parameter(model, "sample_weight")
    options = {"sample_weight": weights} if weighted else {}
    if _classifies(model):
        model.fit(features.astype(np.float64), response.astype(int), **options)
        return lambda new: model.predict_proba(new.astype(np.float64))[:, 1]
    model.fit(features.astype(np.float64), response, **options)
    return lambda new: model.predict(new.astype(np.float64))
