"""A user's scikit-learn estimators, cloned, seeded and fitted once for each arm."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.learner_parts import find_fitted, seed_parts
from fwpolicy.study.response import Response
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
        # Some wrappers hide `predict` until they are fitted, but their class has it.
        methods = all(
            hasattr(estimator, method) or hasattr(type(estimator), method)
            for method in ("fit", "predict", "get_params")
        )
        if isinstance(estimator, type) or not methods:
            raise ValueError(f"learners must hold scikit-learn estimators, not {estimator!r}.")
        _check_starts_afresh(name, estimator)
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


def _check_starts_afresh(name: str, estimator: Any) -> None:
    from sklearn.base import clone  # Slow to import, and the default learner seldom needs it.

    try:
        model = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"learners: the estimator for {name} cannot be cloned: {error}") from error
    if cause := find_fitted(model):
        raise ValueError(
            f"learners: in the estimator for {name}, {cause}. A model must not have seen the rows "
            "that it predicts, so give one that can be fitted anew in each fold."
        )


class UserLearner:
    """An estimator for one response, which it sees in the user's own sign and units.

    scikit-learn keeps its settings by thread. Those of the thread that builds this hold in any.
    """

    averages_folds = False

    def __init__(self, estimator: Any, features: np.ndarray, negated: bool, seed: int) -> None:
        from sklearn import config_context, get_config

        self.estimator, self.features, self.negated, self.seed = estimator, features, negated, seed
        self.settings = partial(config_context, **get_config())
        self.classifies = _classifies(estimator)

    def fit(
        self, rows: np.ndarray, arm: np.ndarray, response: Response, weights: np.ndarray
    ) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
        sign = -1.0 if self.negated else 1.0
        origin, unit = sign * response.origin, sign * response.unit
        if self.classifies:  # The larger of the user's two values is class 1.
            origin, unit = float(self.negated), sign
        target = origin + unit * response.values
        by_arm = (rows[arm[rows] == a] for a in range(arm[rows].max() + 1))
        with self.settings():
            models = [
                self._fit_one(self.features[own], target[own], weights[own]) for own in by_arm
            ]

        def predict(new: np.ndarray) -> np.ndarray:
            features = self.features[new]
            with self.settings():
                means = np.column_stack([model(features) for model in models]).astype(np.float64)
            if not np.isfinite(means).all():
                name = type(self.estimator).__name__
                raise ValueError(f"learners: {name} predicted NaN or infinity.")
            means = (means - origin) / unit
            return np.clip(means, 0, 1) if response.bounded else means

        return predict

    def _fit_one(
        self, features: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        from sklearn.base import clone

        if np.ptp(target) == 0:
            return lambda new: np.full(len(new), target[0])
        model = clone(self.estimator)
        seed_parts(model, self.seed)
        data = features.astype(np.float64), target.astype(int) if self.classifies else target
        if np.ptp(weights) > 0:
            from fwpolicy.nuisance.learner_weights import fit_weighted  # It imports much more.

            fit_weighted(model, *data, weights)
        else:
            model.fit(*data)
        if self.classifies:
            return lambda new: model.predict_proba(new.astype(np.float64))[:, 1]
        return lambda new: model.predict(new.astype(np.float64))
