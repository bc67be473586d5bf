"""Each arm's follow-up on a grid of times, with its Kaplan-Meier and Aalen-Johansen curves.

Times are shares of the horizon. At a tie, events come before censoring.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.runtime.arrays import divide
from fwpolicy.study.times.statuses import CENSORED, COMPETING, EVENT

REACHED = 3
"""The ending of a follow-up that lasts to the horizon with no event."""

_MOST_STOPS = 32
_CELLS = 64

Curves = Float[np.ndarray, "arms cells"]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Cell k ends at `times[k]`, and the last at 1. Each row's `ending` is in its `cell`."""

    times: Float[np.ndarray, " cells"]
    cell: Int[np.ndarray, " rows"]
    ending: Int[np.ndarray, " rows"]
    arm: Int[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]

    @cached_property
    def totals(self) -> Float[np.ndarray, "endings arms cells"]:
        shape = REACHED + 1, self.arm.max() + 1, len(self.times)
        at = np.ravel_multi_index((self.ending, self.arm, self.cell), shape)
        return np.bincount(at, self.weights, np.prod(shape)).reshape(shape)

    @cached_property
    def at_risk(self) -> Curves:
        return self.totals.sum(axis=0)[:, ::-1].cumsum(axis=1)[:, ::-1]

    def hazard(self, ending: int) -> Curves:
        """The chance of ending so in each cell, among those who could."""
        before = self.totals[[EVENT, COMPETING]].sum(axis=0) if ending == CENSORED else 0
        return divide(self.totals[ending], self.at_risk - before, 0).clip(0, 1)

    @property
    def event_free(self) -> Curves:
        return (1 - self.hazard(EVENT) - self.hazard(COMPETING)).clip(0).cumprod(axis=1)

    @property
    def incidence(self) -> Curves:
        before = np.pad(self.event_free[:, :-1], ((0, 0), (1, 0)), constant_values=1)
        return (before * self.hazard(EVENT)).cumsum(axis=1)

    def uncensored(self) -> Curves:
        return (1 - self.hazard(CENSORED)).cumprod(axis=1)

    def cumulative_hazard(self, surviving: Curves) -> Curves:
        """Less the log of a curve, which is never taken to be below half a person."""
        return -np.log(np.maximum(surviving, 0.5 / np.bincount(self.arm)[:, None]))

    @cached_property
    def stops(self) -> Int[np.ndarray, " stops"]:
        """The cells at whose end anyone is censored. They cut the time into one more spans."""
        return np.unique(self.cell[self.ending == CENSORED])

    @cached_property
    def span(self) -> Int[np.ndarray, " rows"]:
        """The span in which each follow-up ends, which is the number of stops that it passed."""
        return np.searchsorted(self.stops, self.cell)

    def by_span(self, curves: Curves) -> Float[np.ndarray, "arms spans"]:
        span = np.searchsorted(self.stops, np.arange(len(self.times)))
        return np.array([np.bincount(span, curve) for curve in curves])


def exact_timeline(
    time: np.ndarray, ending: np.ndarray, arm: np.ndarray, weights: np.ndarray
) -> Timeline:
    times, cell = np.unique(np.append(time, 1.0), return_inverse=True)
    return Timeline(times, cell[:-1], ending, arm, weights)


def coarsen(exact: Timeline) -> Timeline:
    """Gather the censoring at a few stops, and keep each event on its own side of them.

    Each stop is the median of a block with an even share of the censoring hazard. As many rows are
    moved later as earlier, so the error cancels to first order, as in a life table.
    """
    cell, censored = exact.cell.copy(), np.flatnonzero(exact.ending == CENSORED)
    if len(exact.stops) > _MOST_STOPS:
        steps = exact.hazard(CENSORED).sum(axis=0) + 1e-12
        block = ((steps.cumsum() - steps / 2) / steps.sum() * _MOST_STOPS).astype(int)
        block[exact.times < 0] = -1
        ordered = censored[np.argsort(cell[censored])]
        _, first, sizes = np.unique(block[cell[ordered]], return_index=True, return_counts=True)
        cell[ordered] = np.repeat(cell[ordered][first + sizes // 2], sizes)
    time = exact.times[cell]
    levels = np.linspace(0, 1, _CELLS + 1)
    times = np.unique(
        np.hstack([time[censored], np.quantile(time, levels, method="lower"), levels])
    )
    return Timeline(times, np.searchsorted(times, time), exact.ending, exact.arm, exact.weights)
