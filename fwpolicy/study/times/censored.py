"""A response that censoring hides for some rows, before and after its models are fitted."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.study.response import Censoring, Observations, Response
from fwpolicy.study.times.endpoints import Kind, TimeToEvent
from fwpolicy.study.times.statuses import CENSORED, EVENT
from fwpolicy.study.times.timeline import REACHED, Timeline, exact_timeline

_ROUNDING = 1e-6
_NEVER_FOLLOWED = -1.0


@dataclass(frozen=True, kw_only=True)
class CensoredResponse(Response):
    """A risk, or a mean time as a share of the horizon. Where `reversed`, it is 1 less that.

    The `values` are only what was seen: a censored row has no event yet, and its time so far.
    """

    kind: Kind
    horizon: float
    reversed: bool
    time: Float[np.ndarray, " rows"]
    """The whole follow-up, in horizons."""
    status: Int[np.ndarray, " rows"]

    @staticmethod
    def of(given: TimeToEvent, lower_is_better: bool) -> "CensoredResponse":
        time = np.nan_to_num(given.time / given.horizon, nan=_NEVER_FOLLOWED)
        time[np.abs(time - 1) < _ROUNDING] = 1
        values, unit = 1.0 * ((given.status == EVENT) & (time <= 1)), 1.0
        if given.kind == "mean_time":
            values, unit = time.clip(0, 1), given.horizon
        return CensoredResponse(
            values=1 - values if lower_is_better else values,
            bounded=True,
            origin=-unit if lower_is_better else 0.0,
            unit=unit,
            kind=given.kind,
            horizon=given.horizon,
            reversed=lower_is_better,
            time=time,
            status=given.status,
        )

    @property
    def ending(self) -> Int[np.ndarray, " rows"]:
        """The status at the horizon. Censoring at the horizon itself hides nothing."""
        reached = (self.time > 1) | ((self.time == 1) & (self.status == CENSORED))
        return np.where(reached, REACHED, self.status)

    @property
    def complete(self) -> bool:
        return not (self.ending == CENSORED).any()

    @property
    def binary(self) -> bool:
        return self.kind == "risk"

    @property
    def recorded(self) -> tuple[np.ndarray, ...]:
        return self.values, self.time, self.status.astype(float)

    @property
    def timed(self) -> Bool[np.ndarray, " rows"]:
        """The events whose times a mean time adds up. A few would be given away by it."""
        return (self.ending == EVENT) & (self.kind == "mean_time")

    def at(self, rows: np.ndarray) -> "CensoredResponse":
        return replace(
            self, values=self.values[rows], time=self.time[rows], status=self.status[rows]
        )

    def timeline(self, arm: np.ndarray, weights: np.ndarray) -> Timeline:
        return exact_timeline(np.minimum(self.time, 1), self.ending, arm, weights)

    def observe(
        self, arm: np.ndarray, means: np.ndarray, propensity: np.ndarray, weights: np.ndarray
    ) -> Observations:
        if not self.complete:
            raise ValueError("A censored response needs a model of censoring: use fit_nuisances.")
        return super().observe(arm, means, propensity, weights)


@dataclass(frozen=True, kw_only=True)
class CompletedResponse(Response):
    """A censored response as pseudo-values, whose mean is the one that full follow-up would give.

    A pseudo-value reads the response's model too. It is tabulated at a few `knots` of the row's
    predicted mean, so that it sees no more than the prediction does, whichever fold that is for.
    """

    knots: Float[np.ndarray, "arms knots"]
    table: Float[np.ndarray, "rows knots"]
    censoring: Censoring

    def at(self, rows: np.ndarray) -> "CompletedResponse":
        parts = {"values": self.values[rows], "table": self.table[rows]}
        return replace(self, **parts, censoring=self.censoring.at(rows))

    def pseudo_values(self, arm: np.ndarray, means: np.ndarray) -> Float[np.ndarray, " rows"]:
        rows, steps = np.arange(len(arm)), np.arange(self.knots.shape[1])
        place = np.empty(len(arm))
        for own, knots in enumerate(self.knots):
            place[arm == own] = np.interp(means[arm == own, own], knots, steps)
        below = np.minimum(place.astype(int), steps[-2])
        low, high = self.table[rows, below], self.table[rows, below + 1]
        return low + (place - below) * (high - low)

    def observe(
        self, arm: np.ndarray, means: np.ndarray, propensity: np.ndarray, weights: np.ndarray
    ) -> Observations:
        values = self.pseudo_values(arm, means)
        return Observations(values, True, arm, means, propensity, weights, censoring=self.censoring)
