"""The soft rule: a chance that rises with ψ, and a lot that a person's values fix."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt64

from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.ramp import mixed_ramps
from fwpolicy.policies.rules.support import Support, where_supported
from fwpolicy.study.fingerprint import row_keys


@dataclass(frozen=True)
class SoftRule:
    """`scores` gives those of two ramps, which count with their `shares`.

    `ties` holds the hashes of the rows that many of the study's people share.
    """

    scores: AtomExpansion
    shares: Float[np.ndarray, " 2"]
    seed: int
    ties: UInt64[np.ndarray, " ties"]
    support: Support | None = None

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        scores = where_supported(self.support, features, self.scores(features), -1)
        return mixed_ramps(scores, self.shares).round(10)

    def lots(self, features: np.ndarray) -> Float[np.ndarray, " rows"]:
        """A uniform number that the seed and a row's values fix, or NaN where rows tie in numbers.

        One lot for all those people would treat all of them or none.
        """
        keys = row_keys(*features.T)
        seed = np.random.default_rng(self.seed).integers(2**63, dtype=np.uint64)
        lots = (row_keys(np.zeros(len(keys)), start=keys ^ seed) >> np.uint64(11)) / 2**53
        return np.where(np.isin(keys, self.ties), np.nan, lots)
