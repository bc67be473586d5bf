"""The paper's three estimators of the reward and of the share hurt (its appendix D)."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.problem.criteria import GAIN, HURT, Criterion
from fwpolicy.study.response import Observations

ESTIMATORS = ("or", "ipw", "aipw")


def published_scores(
    criterion: Criterion, seen: Observations, estimator: str
) -> Float[np.ndarray, "rows treated_arms"]:
    """Each row's score as the paper prints it, with Γ the estimator's stand-in for a mean.

    The reward has Γ1 − ρΓ0 − cost, and u has Γ0 − μ0·Γ1. The paper prints none for w, so that is
    the score of Kallus (2022). An arm with no support is the worst case for the share hurt.
    """
    side = int(criterion.form != "difference")
    control, treated = criterion.extreme(seen.means, seen.propensity > 0, seen.span, side)
    value, by_control, by_treated = criterion.linearise(control, treated)
    if criterion.form == "u":
        by_control = np.ones_like(by_control)
    errors = _departures(seen, estimator)
    return value + by_control * errors[:, :1] + by_treated * errors[:, 1:] + criterion.offset


def as_published(
    criteria: dict[str, Criterion], seen: Observations, estimator: str
) -> dict[str, Criterion]:
    """Criteria whose gain and share hurt are plain means of those scores."""
    return criteria | {
        name: replace(own, response=None, offset=published_scores(own, seen, estimator))
        for name, own in criteria.items()
        if name in (GAIN, HURT)
    }


def _departures(seen: Observations, estimator: str) -> Float[np.ndarray, "rows arms"]:
    """Γ − μ for each arm, which is 0 where the arm has no support."""
    if estimator == "or":
        return np.zeros_like(seen.means)
    if estimator == "aipw":
        return seen.weighted_residuals
    weighted = np.where(seen.received, seen.values[:, None], 0) * seen.inverse_propensity
    return weighted - seen.means * (seen.propensity > 0)
