"""A logistic or normal likelihood of a response, on rows sorted by arm."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit, logit


@dataclass(frozen=True)
class Likelihood:
    """A response that is not `bounded` has a spread of 2, and a noise of at least `least_noise`."""

    arm: Int[np.ndarray, " rows"]
    response: Float[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]
    bounded: bool
    least_noise: float = 1e-5

    @cached_property
    def spans(self) -> list[slice]:
        edges = np.searchsorted(self.arm, np.arange(self.arm[-1] + 2))
        return [slice(*edges[a : a + 2]) for a in range(self.arm[-1] + 1)]

    @cached_property
    def binary(self) -> bool:
        return self.bounded and bool(np.isin(self.response, (0, 1)).all())

    @cached_property
    def means(self) -> Float[np.ndarray, " arms"]:
        totals, sizes = (np.bincount(self.arm, self.weights * v) for v in (self.response, 1))
        return (totals + 0.25) / (sizes + 0.5)

    @cached_property
    def start(self) -> Float[np.ndarray, " arms"]:
        """Each arm's linear predictor where no covariate matters."""
        return logit(self.means) if self.bounded else self.means

    def sample(self, size: int, seed: int) -> np.ndarray | slice:
        """About that many rows, in order. Each arm has an equal share, or all its rows."""
        if len(self.arm) <= size:
            return slice(None)
        rates = size / len(self.spans) / np.maximum(np.bincount(self.arm), 1)
        return np.flatnonzero(np.random.default_rng(seed).random(len(self.arm)) < rates[self.arm])

    def at(self, rows: np.ndarray | slice) -> "Likelihood":
        arm, response, weights = self.arm[rows], self.response[rows], self.weights[rows]
        return replace(self, arm=arm, response=response, weights=weights)

    def derivatives(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the log-likelihood in its linear predictor."""
        mean = expit(predictor) if self.bounded else predictor
        slope = np.maximum(mean * (1 - mean), 1e-5) if self.bounded else np.ones_like(mean)
        residual, precision = self.response - mean, self.weights
        if not self.binary:
            # Each arm has its own noise, pulled towards the common one by ten rows' worth.
            squares, scale = (np.bincount(self.arm, precision * v) for v in (residual**2, slope))
            pull = 10 / len(self.arm)
            noise = (squares + pull * squares.sum()) / (scale + pull * scale.sum())
            precision = precision / np.maximum(noise, self.least_noise)[self.arm]
        return precision * residual, precision * slope

    def towards(self, predictor: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A Newton step, which on the logit scale goes no further than its approximation holds."""
        return predictor + (target - predictor).clip(-2, 2) if self.bounded else target
