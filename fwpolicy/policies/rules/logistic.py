"""The logistic rule of the no-harm paper, evaluated in NumPy."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

LARGEST_LOGIT = 30.0


@dataclass(frozen=True)
class LogisticRule:
    """`ceiling` × expit(intercept + features·slopes), or × the softmax with several arms."""

    intercepts: Float[np.ndarray, " treated_arms"]
    slopes: Float[np.ndarray, "features treated_arms"]
    ceiling: float

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        logits = np.minimum(self.intercepts + features @ self.slopes, LARGEST_LOGIT)
        return self.ceiling * softmax(np.pad(logits, ((0, 0), (1, 0))), axis=1)[:, 1:]
