"""Numeric covariates on their own scales, recovered from their ranks.

Ranks flatten a tail in which an effect may grow. The encoder's quantiles undo them exactly, except
that the few most extreme people share one value.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.study.disclosure import RANK_STEPS

_TAIL = 4.0
_NOISE = 4.0  # A χ² up to this says nothing about the scale.


@dataclass(frozen=True)
class Scales:
    """For some of the `features`, the standardised raw values at evenly spaced ranks."""

    features: Int[np.ndarray, " numbers"]
    values: Float[np.ndarray, "numbers ranks"]

    def __call__(self, features: np.ndarray) -> Float[np.ndarray, "rows inputs"]:
        """The inputs of a model: the features, and then the raw values."""
        if not len(self.features):
            return features
        return np.concatenate([features.T, self.raw(features).T]).T

    def raw(self, features: np.ndarray) -> Float[np.ndarray, "rows numbers"]:
        places = features.T[self.features].clip(0, 1) * RANK_STEPS
        below = np.minimum(places.astype(np.int32), RANK_STEPS - 1)
        at = below + (RANK_STEPS + 1) * np.arange(len(self.features))[:, None]
        low, high = self.values.take(at), self.values.take(at + 1)
        return (low + (places - below) * (high - low)).astype(features.dtype).T

    def are_unknown(self, features: np.ndarray) -> Bool[np.ndarray, " rows"]:
        """Whether a row is at the end of a far tail, where one value stands for several."""
        ranks, far = features[:, self.features], np.abs(self.values[:, [0, -1]]) > _TAIL
        return (((ranks <= 0) & far[:, 0]) | ((ranks >= 1) & far[:, 1])).any(axis=1)

    def in_place_of_ranks(self, features: np.ndarray) -> Float[np.ndarray, "rows features"]:
        """For a smooth model, which a far tail would bend: raw values within four deviations."""
        replaced = features.copy()
        replaced[:, self.features] = self.raw(features).clip(-_TAIL, _TAIL)
        return replaced

    def fit_better(self, features: np.ndarray, scores: Float[np.ndarray, "tests rows"]) -> bool:
        """Whether lines in the raw values explain more than lines in the ranks.

        Each of the `scores` sums to 0, and its squares to 1.
        """

        def explained(columns: np.ndarray) -> float:
            statistics = (scores @ columns) ** 2 / (columns.var(axis=0) + 1e-12)
            return float(np.maximum(statistics - _NOISE, 0).sum())

        raw = self.raw(features).clip(-_TAIL, _TAIL)
        return explained(raw) > explained(features[:, self.features])


NO_SCALES = Scales(np.zeros(0, dtype=int), np.zeros((0, RANK_STEPS + 1)))


def unit_scores(residuals: Float[np.ndarray, "tests rows"], weights: np.ndarray) -> np.ndarray:
    """Weighted residuals as `Scales.fit_better` takes them."""
    level = (weights * residuals).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1e-300)
    scores = weights * (residuals - level[:, None])
    return scores / (np.linalg.norm(scores, axis=-1, keepdims=True) + 1e-300)
