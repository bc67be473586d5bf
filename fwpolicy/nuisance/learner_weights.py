"""Bring the rows' weights to every model inside a user's estimator.

scikit-learn's wrappers hand `sample_weight` down by that name. So each part that lacks such an
argument is given one, and a search can then swap or nest parts in any way.
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fwpolicy.nuisance.learner_parts import parts

_HAND_DOWN = (
    BaseSearchCV,  # It weights its scores too.
    StackingClassifier,
    StackingRegressor,
    TransformedTargetRegressor,
    VotingClassifier,
    VotingRegressor,
)


def fit_weighted(model: Any, features: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
    """Fit a clone, which this changes."""
    for part in parts(model):
        predicts = hasattr(type(part), "fit") and hasattr(type(part), "predict")
        if predicts and not has_fit_parameter(part, "sample_weight"):
            part.__class__ = _with_weights(part.__class__)
    # Routing would want a request on every part, and some estimators do not support it at all.
    with config_context(enable_metadata_routing=False):
        model.fit(features, target, sample_weight=weights)


@cache
def _with_weights(plain: Any) -> type:
    def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        if sample_weight is None:
            return plain.fit(self, X, y, **params)
        if isinstance(self, Pipeline):
            params[f"{self.steps[-1][0]}__sample_weight"] = sample_weight
        elif isinstance(self, _HAND_DOWN):
            params["sample_weight"] = sample_weight
        else:
            rows = resample(np.asarray(y), np.asarray(sample_weight))
            X, y = X.iloc[rows] if hasattr(X, "iloc") else X[rows], np.asarray(y)[rows]
        return plain.fit(self, X, y, **params)

    return type(plain.__name__, (plain,), {"fit": fit, "__module__": __name__})


def resample(target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As many rows again, each repeated in proportion to its weight, to within one.

    The draw is systematic and in the order of the target, which keeps its weighted distribution.
    """
    count = len(weights)
    order = np.lexsort((np.random.default_rng(0).random(count), target))
    ends = np.cumsum(weights[order])
    rows = order[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])]
    if target[rows[0]] == target[rows[-1]]:  # A classifier cannot do without its rare class.
        rows[[0, -1]] = order[[0, -1]]
    return np.sort(rows)
