"""The efficient score of a censored response, as a pseudo-value for each row.

With W_j a row's inverse-probability weight in span j, and Q_j the response's mean for someone who
is still event-free at the stop that ends it, the pseudo-value of a response Y is

    Y W_last + Σ_j Q_j (W_j − W_{j+1})

The sum is the integral against the censoring martingale. The mean is right if either model is.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float

from fwpolicy.balance.search import Basis
from fwpolicy.nuisance.fitter import Fitter, Learner
from fwpolicy.nuisance.follow_up.censoring import (
    FEWEST_MISSING,
    CensoringModel,
    count_censored,
    fit_censoring,
)
from fwpolicy.nuisance.follow_up.exposure import Exposed, as_hazard, part_of_trial
from fwpolicy.nuisance.follow_up.timing import Timing
from fwpolicy.runtime.arrays import divide
from fwpolicy.study.response import Censoring
from fwpolicy.study.times.censored import CensoredResponse, CompletedResponse
from fwpolicy.study.times.statuses import COMPETING
from fwpolicy.study.times.timeline import Timeline, coarsen

_LEVELS = np.array([0, 0.15, 0.4, 0.75, 1.2, 1.8, 2.7, 4, 7, 15])
_FEWEST_COMPETING = 50


@dataclass(frozen=True, eq=False)
class FollowUp:
    """All that a censored response's score needs, besides the model of its mean."""

    response: CensoredResponse
    timing: Timing
    censoring: CensoringModel
    competing: Float[np.ndarray, " rows"]
    """Each row's hazard of a competing event, over its arm's."""

    def refitted(self, basis: Basis) -> "FollowUp":
        censoring = self.censoring.refitted(basis)
        return self if censoring is self.censoring else replace(self, censoring=censoring)

    def unexplained(self) -> tuple[np.ndarray, np.ndarray] | None:
        """What should average 0 given any covariates: by the arm alone, and by the model."""
        timeline = self.timing.timeline
        if count_censored(timeline) < FEWEST_MISSING:
            return None
        bare = CensoringModel.by_arm(timeline).mean_weights(self.timing.shares)
        return bare - 1, self.completed.censoring.followed - 1

    @cached_property
    def completed(self) -> CompletedResponse:
        response = self.response
        knots = self.timing.expected(_LEVELS, np.array([-1]))[:, 0]
        table = np.vstack([self._pseudo_values(rows) for rows in self.censoring.chunks()])
        if response.reversed:
            knots, table = 1 - knots, 1 - table
        rising = np.argsort(knots[0])
        return CompletedResponse(
            *(response.values, True, response.origin, response.unit),
            knots=knots[:, rising],
            table=table[:, rising],
            censoring=self._noise(),
        )

    @cached_property
    def _expected(self) -> Float[np.ndarray, "arms stops levels"]:
        return self.timing.expected(_LEVELS, self.timing.timeline.stops)

    @cached_property
    def _competing_hazard(self) -> Float[np.ndarray, "arms stops"]:
        """Less the log of the share with no competing event, among those without the event."""
        line = self.timing.timeline
        return line.cumulative_hazard(divide(line.event_free, 1 - line.incidence, 1))[:, line.stops]

    def _pseudo_values(self, rows: slice) -> Float[np.ndarray, "rows levels"]:
        arm, weights = self.timing.timeline.arm[rows], self.censoring.weights(rows)
        seen = self.response.values[rows]
        # Knowing that no competing event has happened either makes the event likelier.
        likelier = np.exp((self.competing[rows, None] * self._competing_hazard[arm]).clip(0, 10))
        steps = -np.diff(weights, axis=1)
        table = [
            np.vecdot(np.minimum(expected[arm] * likelier, 1), steps)
            for expected in self._expected.transpose(2, 0, 1)
        ]
        return (table + (1 - seen if self.response.reversed else seen) * weights[:, -1]).T

    def _noise(self) -> Censoring:
        """Events that were not seen may be the late ones, so a jump is the most that one counts."""
        timing, model, shares = self.timing, self.censoring, self.timing.shares
        stakes = timing.stakes[0, np.append(0, timing.timeline.stops)]
        inflation, heaviest = np.empty((2, *model.chances.shape[1:]))
        for rows in model.chunks():
            for arm, own in enumerate(shares):
                inverse = 1 / model.uncensored(rows, arm)
                inflation[rows, arm] = inverse @ own
                heaviest[rows, arm] = (inverse * stakes).max(axis=1)
        upward = (timing.kind == "risk") != self.response.reversed
        jumps = (heaviest - 1) * (1 if upward else -1)
        final = np.hstack([model.weights(rows)[:, -1] for rows in model.chunks()])
        return Censoring(final, model.mean_weights(shares), inflation, jumps, self.response.binary)


def fit_follow_up(fitter: Fitter, learner: Learner, response: CensoredResponse) -> FollowUp:
    timeline = coarsen(response.timeline(fitter.study.arm, fitter.study.weights))
    return FollowUp(
        response,
        Timing.of(response.kind, timeline),
        fit_censoring(fitter, learner, timeline),
        _fit_competing(fitter, learner, timeline),
    )


def _fit_competing(fitter: Fitter, learner: Learner, line: Timeline) -> Float[np.ndarray, " rows"]:
    had_one = line.ending == COMPETING
    if np.count_nonzero(line.weights * had_one) < _FEWEST_COMPETING:
        return np.ones(len(had_one))
    hazard = line.cumulative_hazard((1 - line.hazard(COMPETING)).cumprod(axis=1))
    whole = hazard[line.arm, -1]
    trials = np.where(had_one, 1, part_of_trial(hazard[line.arm, line.cell], whole))
    chances = fitter.probability(Exposed(learner, trials), line.arm, had_one)
    return divide(as_hazard(chances[np.arange(len(had_one)), line.arm]), whole, 1)
