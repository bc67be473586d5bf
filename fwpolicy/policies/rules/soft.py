"""The soft rule: a chance that rises with ψ, and a lot that a person's values fix."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt64

from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.study.fingerprint import row_keys


def ramp(scores: Float[np.ndarray, "... treated_arms rows"]) -> np.ndarray:
    """Project the scores, beside a score of 0 for control, on the simplex."""
    arms = scores.shape[-2]
    if arms == 1:
        return ((1 + scores) / 2).clip(0, 1)
    # Michelot's method: drop the arms that fall under the threshold, and find it again.
    threshold = (scores.sum(axis=-2, keepdims=True) - 1) / (arms + 1)
    for _ in range(arms):
        kept = scores > threshold
        count = kept.sum(axis=-2, keepdims=True) + (threshold < 0)
        threshold = ((scores * kept).sum(axis=-2, keepdims=True) - 1) / count
    return (scores - threshold).clip(0, 1)


@dataclass(frozen=True)
class SoftRule:
    """`scores` gives those of two ramps, which count with their `shares`.

    `ties` holds the hashes of the rows that many of the study's people share.
    """

    scores: AtomExpansion
    shares: Float[np.ndarray, " 2"]
    seed: int
    ties: UInt64[np.ndarray, " ties"]

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        ramps = ramp(self.scores(features).transpose(1, 2, 0))
        return np.tensordot(self.shares, ramps, 1).round(10).T

    def lots(self, features: np.ndarray) -> Float[np.ndarray, " rows"]:
        """A uniform number that the seed and a row's values fix, or NaN where rows tie in numbers.

        One lot for all those people would treat all of them or none.
        """
        keys = row_keys(*features.T)
        seed = np.random.default_rng(self.seed).integers(2**63, dtype=np.uint64)
        lots = (row_keys(np.zeros(len(keys)), start=keys ^ seed) >> np.uint64(11)) / 2**53
        return np.where(np.isin(keys, self.ties), np.nan, lots)
