"""Teach any learner a hazard, with one row for each person.

A period is a trial that ends in the event or does not. Someone who leaves part way through counts
as part of a trial, so the odds that the learner finds are those of full follow-up.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.fitter import Learner
from fwpolicy.runtime.arrays import divide
from fwpolicy.study.response import Response

ByArm = Float[np.ndarray, "rows arms"]

_EDGE = 1e-5


def part_of_trial(elapsed: np.ndarray, whole: np.ndarray) -> Float[np.ndarray, " rows"]:
    """The odds of the event so far over its odds in the period, from the cumulative hazards."""
    return divide(np.expm1(elapsed), np.expm1(whole), 1)


def as_hazard(chance: np.ndarray) -> np.ndarray:
    return -np.log1p(-chance.clip(_EDGE, 1 - _EDGE))


class Exposed:
    """A `learner` for which each row counts as so many `trials`. `then` maps its predictions."""

    def __init__(
        self, learner: Learner, trials: np.ndarray, then: Callable[[ByArm], ByArm] = np.asarray
    ) -> None:
        self.learner, self.trials, self.then = learner, trials, then
        self.averages_folds = learner.averages_folds

    def fit(
        self, rows: np.ndarray, arm: np.ndarray, response: Response, weights: np.ndarray
    ) -> Callable[[np.ndarray], ByArm]:
        at_risk = self.trials[rows] > 0
        # A learner needs some row of every arm.
        rows = rows[at_risk | (np.bincount(arm[rows], at_risk) == 0)[arm[rows]]]
        predict = self.learner.fit(rows, arm, response, weights * self.trials.clip(_EDGE))
        return lambda new: self.then(predict(new))
