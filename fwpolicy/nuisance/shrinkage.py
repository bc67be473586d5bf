"""A spike-and-slab prior on many coefficients, and their posterior means.

A coefficient's evidence is its score and its information, given all the other coefficients.
"""

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.terms import CUBIC, GROWN, LEVELS, LINEAR, PRODUCT, QUADRATIC

_SLABS = np.array([0.0, 0.05, 0.15, 0.45, 1.3]) ** 2
_SLAB_SHARES = np.array([0.15, 0.4, 0.35, 0.1])
# The prior chance that a term matters, by kind: (on all arms alike, on a contrast).
_INCLUSION = {
    LINEAR: (0.3, 0.1),
    QUADRATIC: (0.08, 0.025),
    CUBIC: (0.03, 0.01),
    PRODUCT: (0.02, 0.006),
    GROWN: (0.1, 0.05),
    LEVELS: (0.5, 0.3),
}
_STRENGTH = 1.5
_SWEEPS = 3
_FREE_PRECISION = 0.1


class Prior:
    """Mixture weights for every (block, candidate), learned as the evidence comes in.

    `left` and `right` are the features in each candidate, with −1 for none.
    """

    def __init__(self, kind: np.ndarray, left: np.ndarray, right: np.ndarray, blocks: int) -> None:
        kinds = np.tile(np.arange(max(kind.max() + 1, LEVELS)), (blocks, 1))
        self.group = (np.arange(blocks)[:, None] * kinds.shape[1] + kind).ravel()
        chance = np.array(
            [_INCLUSION[min(k, LEVELS)][b > 0] for b, row in enumerate(kinds) for k in row]
        )
        # However wide the study, only a handful of its terms are expected to matter.
        size = np.bincount(self.group, minlength=len(chance))
        usual = np.select([kinds == PRODUCT, kinds >= LEVELS], [45, np.inf], 10).ravel()
        chance = chance / np.maximum(size / usual, 1) ** 0.75
        self.start = np.vstack([1 - chance, _SLAB_SHARES[:, None] * chance])
        # The prior counts for this many terms. Linear ones may well all matter, so theirs is weak.
        self.strength = np.where((kinds == LINEAR) | (kinds >= LEVELS), 4, np.inf).ravel()
        self.strength = np.minimum(self.strength, _STRENGTH / chance)
        self.mixture = self.start.copy()
        self.sides = np.tile(np.stack([left, right]), blocks) + 1
        self.heredity = np.ones(len(self.group))

    def weights(self, which: np.ndarray | slice = slice(None)) -> Float[np.ndarray, "slabs terms"]:
        weights = self.mixture.take(self.group[which], axis=1)
        weights[1:] *= self.heredity[which]
        return weights / weights.sum(axis=0)

    def learn(self, score: np.ndarray, information: np.ndarray) -> Float[np.ndarray, " terms"]:
        """Return every term's shrinkage factor, and update the prior from the evidence.

        The update is one EM step, and a bonus for terms whose features matter in another term.
        """
        prior = self.weights()
        posterior, factor = shrink(score, information, prior)
        found, expected = (
            np.array([np.bincount(self.group, row, len(self.strength)) for row in weights])
            for weights in (posterior, prior)
        )
        expected += self.strength * self.mixture
        self.mixture *= (found + self.strength * self.start) / expected
        self.mixture /= self.mixture.sum(axis=0)
        evidence = (1 - posterior[0]) ** 2
        total = np.bincount(self.sides.ravel(), np.tile(evidence, 2))
        bonus = 0.4 + 2.6 * np.clip(total[self.sides] - evidence, 0, 1)
        self.heredity = np.where(self.sides > 0, bonus, 1).prod(axis=0)
        return factor


def shrink(
    score: np.ndarray, information: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior over the slabs, and the factor by which its mean shrinks the estimate."""
    signal = _SLABS[:, None] * information
    factor = signal / (1 + signal)
    exponent = factor * (score**2 / information / 2)
    posterior = prior * np.sqrt(1 - factor) * np.exp(exponent - exponent[-1])
    posterior /= posterior.sum(axis=0)
    return posterior, (posterior * factor).sum(axis=0).clip(1e-7, 1 - 1e-9)


def ridge_variance(factor: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The variance of the normal prior that shrinks by `factor`."""
    return factor / (1 - factor) / information


def penalised(gram: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The posterior precision. Unknowns past the end of `variance` are all but free."""
    free = np.full(len(gram) - len(variance), _FREE_PRECISION)
    return gram + np.diag(np.append(1 / variance, free))


def posterior_means(
    gram: np.ndarray, moment: np.ndarray, variance: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Float[np.ndarray, "2 terms"]]:
    """Ridge regression, with each penalty retuned to shrink as that term's own prior would.

    Returns the coefficients, the retuned variances and the evidence.
    """
    count = len(variance)
    for sweep in range(_SWEEPS + 1):
        covariance = np.linalg.inv(penalised(gram, variance))
        solution = covariance @ moment
        spread = covariance.diagonal()[:count]
        score, information = solution[:count] / spread, np.maximum(1 / spread - 1 / variance, 1e-9)
        if sweep < _SWEEPS:
            factor = shrink(score, information, prior)[1]
            variance = np.sqrt(variance * ridge_variance(factor, information))
    return solution, variance, np.array([score, information])
