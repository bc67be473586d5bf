"""The paper's three estimators of the reward and of the share hurt (its appendix D)."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.criteria import GAIN, HURT, Criterion
from fwpolicy.inference.scores import Observations
from fwpolicy.problem.problem import Problem

ESTIMATORS = ("or", "ipw", "aipw")


def published_scores(
    criterion: Criterion, seen: Observations, estimator: str
) -> Float[np.ndarray, "rows treated_arms"]:
    """Each row's score as the paper prints it, with Γ the estimator's stand-in for a mean.

    The reward has Γ1 − ρΓ0 − cost, and u has Γ0 − μ0·Γ1. The paper prints none for w, so that is
    the score of Kallus (2022). An arm with no support is the worst case for the share hurt.
    """
    side = int(criterion.form != "difference")
    control, treated = criterion.extreme(seen.means, seen.chances > 0, seen.span, side)
    value, by_control, by_treated = criterion.linearise(control, treated)
    if criterion.form == "u":
        by_control = np.ones_like(by_control)
    errors = _departures(seen, estimator)
    return value + by_control * errors[:, :1] + by_treated * errors[:, 1:] + criterion.offset


def with_published_scores(problem: Problem, seen: Observations, estimator: str) -> Problem:
    """The problem whose gain and share hurt are plain means of those scores."""
    scored = {
        name: replace(own, response=None, offset=published_scores(own, seen, estimator))
        for name, own in problem.criteria.items()
        if name in (GAIN, HURT)
    }
    return replace(problem, criteria=problem.criteria | scored)


def _departures(seen: Observations, estimator: str) -> Float[np.ndarray, "rows arms"]:
    """Γ − μ for each arm, which is 0 where the arm has no support."""
    if estimator == "or":
        return np.zeros_like(seen.means)
    if estimator == "aipw":
        return seen.residuals * seen.inverse_chances
    weighted = np.where(seen.received, seen.values[:, None], 0) * seen.inverse_chances
    return weighted - seen.means * (seen.chances > 0)
