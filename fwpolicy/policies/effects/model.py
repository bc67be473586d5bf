"""The CATE of the gain and of each harm, with bounds, as a saved function of the features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from fwpolicy.policies.rules.support import Support, where_supported
from fwpolicy.study.encoding import Encoder


@dataclass(frozen=True, eq=False)
class EffectModel:
    """The mean of the training folds' `functions`, whose `outputs` are the criteria in `names`."""

    encoder: Encoder
    names: tuple[str, ...]
    functions: tuple[Callable[[np.ndarray], np.ndarray], ...]
    outputs: Int[np.ndarray, " criteria"]
    units: Float[np.ndarray, " criteria"]
    inflation: float
    """From the variance between the folds' functions to the squared error of their mean."""
    shared_error: Float[np.ndarray, "criteria treated_arms"]
    """The squared error that all the folds make alike."""
    extremes: Float[np.ndarray, "2 criteria"]
    """The least and the most that an effect is taken to be."""
    support: Support | None

    def by_fold(self, features: np.ndarray) -> Float[np.ndarray, "folds rows criteria treated"]:
        return np.stack([function(features)[:, self.outputs] for function in self.functions])

    def __call__(
        self, features: np.ndarray, confidence: float
    ) -> Float[np.ndarray, "rows criteria treated_arms 3"]:
        """The estimate and its one-sided bounds, in the user's units."""
        by_fold, (least, most) = self.by_fold(features), self.extremes[..., None]
        estimate = by_fold.mean(axis=0).clip(least, most)
        error = np.sqrt(self.inflation * by_fold.var(axis=0) + self.shared_error)
        margin = where_supported(self.support, features, ndtri(confidence) * error, np.inf)
        bounds = [(estimate + side * margin).clip(least, most) for side in (-1, 1)]
        return np.stack([estimate, *bounds], axis=-1) * self.units[:, None, None]
