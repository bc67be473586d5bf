"""Compare a policy with rules that ignore the covariates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fwpolicy.inference.criteria import GAIN
from fwpolicy.inference.measure import Chances, Measures, Policies, measure
from fwpolicy.inference.scores import Scores


def measure_everyone(scores: Scores, confidence: float) -> Measures:
    """One policy for each treated arm, which gives that arm to everyone."""
    arms = np.eye(scores.values.shape[1])[:, None]
    return measure(scores, lambda rows: (arms.repeat(len(rows), axis=1), None), confidence)


def measure_advantage(
    scores: Scores,
    policy: Policies,
    spent: dict[str, float],
    everyone: Measures,
    confidence: float,
) -> Measures:
    """The policy's gain over the best single arm given to a random share at the same harm.

    That share is the largest that spends no more than `spent` on any limit.
    """
    limited: Sequence[str] = list(spent)
    gains = everyone.column(GAIN)[:, 0]
    costs = np.stack([everyone.column(name)[:, 0] for name in limited], axis=1)
    affordable = np.divide(
        list(spent.values()), costs, np.full_like(costs, np.inf), where=costs > 0
    )
    shares = affordable.min(axis=1).clip(0, 1) * (gains > 0)
    arm = int(np.argmax(shares * gains))

    gain = scores.names.index(GAIN)
    values = scores.values[:, :, [gain]]
    if 0 < shares[arm] < 1:
        # The share is itself estimated, and its error counts at the arm's gain per unit of harm.
        tightest = int(affordable[arm].argmin())
        harm = scores.values[:, :, [scores.names.index(limited[tightest])], :1]
        values = values - gains[arm] / costs[arm, tightest] * harm
    random_share = shares[arm] * (np.arange(len(shares)) == arm)

    def difference(rows: np.ndarray) -> tuple[Chances, Chances | None]:
        chances, optimism = policy(rows)
        return chances - random_share, optimism

    net = replace(scores, names=(GAIN,), values=values, noise=scores.noise[:, :, [gain]])
    return measure(net, difference, confidence)
