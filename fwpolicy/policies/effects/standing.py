"""Where a rule ranks a person among the people of its study."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.policy import Rule
from fwpolicy.policies.rules.logistic import LogisticRule
from fwpolicy.policies.rules.sharp import SharpRule
from fwpolicy.policies.rules.smooth import SmoothRule
from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.rules.support import allowed_arms
from fwpolicy.study.disclosure import SMALLEST_GROUP

_MOST_BLOCKS = 50


@dataclass(frozen=True, eq=False)
class Standing:
    """The share of the study that is below each of some `scores`. Each is a mean of many."""

    scores: Float[np.ndarray, " blocks"]
    below: Float[np.ndarray, " blocks"]

    def __call__(self, rule: Rule, features: np.ndarray) -> Float[np.ndarray, " rows"]:
        return np.interp(net_scores(rule, features), self.scores, self.below) * _open(
            rule, features
        )


def find_standing(rule: Rule, features: np.ndarray, weights: np.ndarray) -> Standing | None:
    """None for a rule that ranks nobody above another. Those it leaves out count as the lowest."""
    if not isinstance(rule, SharpRule | SoftRule | SmoothRule | LogisticRule):
        return None
    ranked, shares = _open(rule, features), weights / weights.sum()
    scores = net_scores(rule, features)[ranked]
    blocks, order = min(_MOST_BLOCKS, len(scores) // (2 * SMALLEST_GROUP)), np.argsort(scores)
    if blocks < 2 or np.ptp(scores) <= 1e-9 * np.abs(scores).max():
        return None
    below = shares[~ranked].sum() + shares[ranked][order].cumsum()
    means = [[part.mean() for part in np.array_split(v, blocks)] for v in (scores[order], below)]
    return Standing(*np.array(means))


def net_scores(rule: Rule, features: np.ndarray) -> Float[np.ndarray, " rows"]:
    """What the rule makes of each row's best arm, on a scale of its own: ψ, or a logit."""
    if isinstance(rule, SharpRule):
        benefit, burden = rule.contrasts(features).swapaxes(0, 1)
        by_arm = benefit - min(rule.cut[0, 1], rule.ceiling) * burden
    elif isinstance(rule, SoftRule):
        by_arm = rule.shares @ rule.scores(features)
    elif isinstance(rule, SmoothRule):
        by_arm = np.tensordot(rule.shares, [psi(features)[:, 0] for psi in rule.psis], 1)
    elif isinstance(rule, LogisticRule):
        by_arm = rule.intercepts + features @ rule.slopes
    else:
        by_arm = rule.chances(features)
    return np.asarray(by_arm.max(axis=1))


def _open(rule: Rule, features: np.ndarray) -> np.ndarray:
    return np.asarray(allowed_arms(rule, features).any(axis=1))
