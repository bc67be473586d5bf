"""The chance of staying uncensored, given the covariates and the arm.

The learner gives each row's hazard in an early and a late period, since dropping out and reaching a
study's end have different causes. Each arm has its own baseline within those, so with no signal in
the covariates this is that arm's Kaplan-Meier curve.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.balance.refit import refit_chance
from fwpolicy.balance.search import Basis
from fwpolicy.nuisance.fitter import Fitter, Learner
from fwpolicy.nuisance.follow_up.exposure import ByArm, Exposed, as_hazard, part_of_trial
from fwpolicy.runtime.arrays import chunks, divide
from fwpolicy.study.times.statuses import CENSORED
from fwpolicy.study.times.timeline import Timeline

FEWEST_MISSING = 10  # Whatever singles out fewer rows would seem to explain them.
LEAST_FOLLOWED = 0.02
_FOR_TWO_PERIODS = 200
_NEWTON_STEPS = 6
_CHUNK = 8192

BySpan = Float[np.ndarray, "rows spans"]


@dataclass(frozen=True, eq=False)
class CensoringModel:
    """Period p has the stops from `edges[p]` up to `edges[p + 1]`, and held-out `chances`."""

    timeline: Timeline
    edges: Int[np.ndarray, " periods+1"]
    chances: Float[np.ndarray, "periods rows arms"]

    @staticmethod
    def by_arm(timeline: Timeline) -> "CensoringModel":
        """The model that reads no covariate."""
        shape = 1, len(timeline.arm), timeline.arm.max() + 1
        return CensoringModel(timeline, np.array([0, len(timeline.stops)]), np.full(shape, 0.5))

    @cached_property
    def _rates(self) -> Float[np.ndarray, "rows arms periods"]:
        return as_hazard(self.chances).transpose(1, 2, 0)

    @cached_property
    def _baselines(self) -> Float[np.ndarray, "arms periods spans"]:
        """Each period's cumulative hazard for a rate of 1. It expects the censoring seen."""
        line, arms = self.timeline, self.chances.shape[2]
        steps = np.zeros((arms, len(self.chances), len(line.stops) + 1))
        last = line.span + (line.ending == CENSORED)
        for arm in range(arms):
            rows = np.flatnonzero(line.arm == arm)
            rows = rows[np.argsort(last[rows], kind="stable")]
            weights, rates = line.weights[rows], self._rates[rows, arm].T
            starts = np.searchsorted(last[rows], np.arange(len(line.stops)), "right")
            for stop, total in enumerate(line.totals[CENSORED, arm, line.stops]):
                period, at_risk = np.searchsorted(self.edges, stop, "right") - 1, starts[stop]
                if total > 0:
                    found = _baseline(rates[period, at_risk:], weights[at_risk:], total)
                    steps[arm, period, stop + 1] = found
        return steps.cumsum(axis=2)

    def uncensored(self, rows: slice, arm: int | None = None) -> BySpan:
        """The chance of being followed into each span, under an arm or the row's own."""
        own = self.timeline.arm[rows]
        arms = own if arm is None else np.full_like(own, arm)
        rates, hazard = self._rates[rows], np.empty((len(own), self._baselines.shape[2]))
        for each, baseline in enumerate(self._baselines):
            hazard[arms == each] = rates[arms == each, each] @ baseline
        return np.maximum(np.exp(-hazard), LEAST_FOLLOWED)

    def weights(self, rows: slice) -> BySpan:
        """Inverse-probability weights for what is known by each span. An event fixes its own."""
        line, inverse = self.timeline, 1 / self.uncensored(rows)
        span = line.span[rows, None]
        final = np.take_along_axis(inverse, span, axis=1) * (line.ending[rows, None] != CENSORED)
        return np.where(np.arange(inverse.shape[1]) <= span, inverse, final)

    def mean_weights(self, shares: Float[np.ndarray, "arms spans"]) -> Float[np.ndarray, " rows"]:
        """The weights, averaged over the spans. Given any covariates, their mean should be 1."""
        arm = self.timeline.arm
        return np.hstack([np.vecdot(self.weights(at), shares[arm[at]]) for at in self.chunks()])

    def reaching(self) -> ByArm:
        """The chance of being uncensored at the horizon."""
        return np.exp(-np.vecdot(self._rates, self._baselines[..., -1]))

    def chunks(self) -> list[slice]:
        return chunks(self.timeline.arm, _CHUNK)

    def refitted(self, basis: Basis) -> "CensoringModel":
        """With the confounders that the learner missed. It is this model, if they add nothing."""
        line = self.timeline
        if count_censored(line) < FEWEST_MISSING:
            return self
        chances = [
            refit_chance(basis, own, line.arm, censored, line.weights * trials)
            for own, (censored, trials) in zip(
                self.chances, _periods(line, self.edges), strict=True
            )
        ]
        same = np.array_equal(chances, self.chances)
        return self if same else replace(self, chances=np.array(chances))


def fit_censoring(fitter: Fitter, learner: Learner, timeline: Timeline) -> CensoringModel:
    if count_censored(timeline) < FEWEST_MISSING:
        return CensoringModel.by_arm(timeline)
    edges = [0, len(timeline.stops)]
    if count_censored(timeline) >= _FOR_TWO_PERIODS and len(timeline.stops) > 1:
        before = timeline.totals[CENSORED][:, timeline.stops].sum(axis=0).cumsum()
        edges.insert(1, int(np.abs(before[:-1] - before[-1] / 2).argmin()) + 1)
    chances = [
        fitter.probability(Exposed(learner, trials), timeline.arm, censored)
        for censored, trials in _periods(timeline, np.array(edges))
    ]
    return CensoringModel(timeline, np.array(edges), np.array(chances))


def count_censored(timeline: Timeline) -> int:
    return int(np.count_nonzero(timeline.weights * (timeline.ending == CENSORED)))


def _periods(
    line: Timeline, edges: np.ndarray
) -> Iterator[tuple[Bool[np.ndarray, " rows"], Float[np.ndarray, " rows"]]]:
    """Who is censored in each period, and for how much of it each row could have been."""
    hazard = np.pad(line.cumulative_hazard(line.uncensored())[:, line.stops], ((0, 0), (1, 0)))
    for low, high in pairwise(edges):
        censored = (line.ending == CENSORED) & (low <= line.span) & (line.span < high)
        start = hazard[line.arm, low]
        elapsed = hazard[line.arm, line.span.clip(low, high)] - start
        part = part_of_trial(elapsed, hazard[line.arm, high] - start) * (line.span > low)
        yield censored, np.where(censored, 1, part)


def _baseline(rates: np.ndarray, weights: np.ndarray, censored: float) -> float:
    """The b at which those at risk, each with a chance of exp(−b × rate), would stay as they did.

    The log of their total is convex in b, and a line where all rates are equal.
    """
    staying, found = max(weights.sum() - censored, 1e-6 * censored), 0.0
    for _ in range(_NEWTON_STEPS):
        expected = weights * np.exp(-found * rates)
        gap = np.log(expected.sum() / staying)
        if gap < 1e-7:
            break
        found += gap * divide(expected.sum(), expected @ rates, 0)
    return float(found)
