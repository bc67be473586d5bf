"""From scores to chances that rise with them."""

import numpy as np
from jaxtyping import Float

from fwpolicy.runtime.arrays import namespace


def ramp(scores: Float[np.ndarray, "... treated_arms rows"]) -> np.ndarray:
    """Project the scores, beside a score of 0 for control, on the simplex."""
    xp, arms = namespace(scores), scores.shape[-2]
    if arms == 1:
        return ((1 + scores) / 2).clip(0, 1)
    # The threshold is the most that some of the scores, less 1, can average. The best k arms are
    # the k largest, with control or without.
    ordered = [scores[..., arm, :] for arm in range(arms)]
    for end in range(1, arms):
        for k in range(end, 0, -1):
            pair = ordered[k - 1 : k + 1]
            ordered[k - 1 : k + 1] = xp.maximum(*pair), xp.minimum(*pair)
    excess, threshold = -1.0, -1.0
    for k, score in enumerate(ordered, 1):
        excess = excess + score
        threshold = xp.maximum(threshold, xp.maximum(excess / k, excess / (k + 1)))
    return (scores - xp.expand_dims(threshold, -2)).clip(0, 1)


def mixed_ramps(
    scores: Float[np.ndarray, "rows ramps treated_arms"], shares: Float[np.ndarray, " ramps"]
) -> Float[np.ndarray, "rows treated_arms"]:
    return namespace(scores).tensordot(shares, ramp(scores.transpose(1, 2, 0)), 1).T
