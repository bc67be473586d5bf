"""Where the study can compare each arm with control, as a function of the features."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Float32, Int
from scipy.special import expit


@dataclass(frozen=True)
class Index:
    """Each arm's propensity, roughly: the log odds add up the hinges (feature − corner)₊."""

    features: Int[np.ndarray, " hinges"]
    corners: Float[np.ndarray, " hinges"]
    slopes: Float[np.ndarray, "hinges arms"]
    intercepts: Float[np.ndarray, " arms"]

    def hinges(self, features: np.ndarray) -> Float[np.ndarray, "rows hinges"]:
        return np.maximum(features[:, self.features] - self.corners, 0)

    def beside(self, features: np.ndarray) -> Float32[np.ndarray, "rows inputs"]:
        """The features, and then the propensities."""
        chances = expit(self.intercepts + self.hinges(features) @ self.slopes)
        return np.hstack([features, chances], dtype=np.float32)


@dataclass(frozen=True)
class Support:
    """Boxes in some of the `index`'s inputs, each of which `lacks` some treated arms."""

    index: Index
    inputs: Int[np.ndarray, " edges"]
    above: Float[np.ndarray, "boxes edges"]
    up_to: Float[np.ndarray, "boxes edges"]
    lacks: Bool[np.ndarray, "boxes treated_arms"]

    def __call__(self, features: np.ndarray) -> Bool[np.ndarray, "rows treated_arms"]:
        values = self.index.beside(features)[:, self.inputs]
        lacking = np.zeros((len(features), self.lacks.shape[1]), dtype=bool)
        for above, up_to, lacks in zip(self.above, self.up_to, self.lacks, strict=True):
            lacking |= ((values > above) & (values <= up_to)).all(axis=1)[:, None] & lacks
        return ~lacking


def where_supported(
    support: Support | None, features: np.ndarray, values: np.ndarray, otherwise: float
) -> Float[np.ndarray, "rows outputs treated_arms"]:
    return values if support is None else np.where(support(features)[:, None], values, otherwise)


def allowed_arms(rule: object, features: np.ndarray) -> np.ndarray:
    """By row and treated arm, whether the rule may give it. One column may stand for all."""
    support = getattr(rule, "support", None)
    return np.ones((len(features), 1), dtype=bool) if support is None else support(features)
