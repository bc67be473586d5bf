"""The sharp rule: give the arm with the largest benefit − price × burden, if that is positive."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.rules.expansion import AtomExpansion

_TOLERANCE = 1e-9
SMALLEST_TIE = 0.005

Cuts = Float[np.ndarray, "cuts 3"]
"""Prices (above, below) and a fraction: the rule at `below` with that chance, else at `above`."""


@dataclass(frozen=True)
class Switches:
    """As the price falls, a row takes each arm between the price `enter` and the price `leave`."""

    enter: Float[np.ndarray, "rows treated_arms"]
    leave: Float[np.ndarray, "rows treated_arms"]

    def __getitem__(self, rows: np.ndarray) -> "Switches":
        return Switches(self.enter[rows], self.leave[rows])

    def chances(self, cuts: Cuts) -> Float[np.ndarray, "cuts rows treated_arms"]:
        above, below, fraction = cuts.T[:, :, None, None]
        chances = self._taken(above).astype(np.float64)
        if fraction.any():
            chances += fraction * (self._taken(below) - chances)
        return chances

    def _taken(self, price: np.ndarray) -> np.ndarray:
        return (self.enter > price) & (self.leave <= price)


def find_switches(values: Float[np.ndarray, "rows 2 treated_arms"], ceiling: float) -> Switches:
    """Where each arm's line, benefit − price × burden, is above control's and every other arm's.

    An arm with a negative burden would be given at any price. So past the `ceiling` the price
    becomes a toll on treating at all, and the path always starts from treating nobody.
    """
    benefit, burden = np.pad(values, ((0, 0), (0, 0), (1, 0))).transpose(1, 0, 2)
    more_benefit = benefit[:, 1:, None] - benefit[:, None]
    more_burden = burden[:, 1:, None] - burden[:, None]
    crossing = more_benefit / np.where(more_burden == 0, 1, more_burden)
    enter = np.where(more_burden > 0, crossing, np.inf).min(axis=-1)
    leave = np.where(more_burden < 0, crossing, 0).max(axis=-1).clip(0)
    arms = np.arange(benefit.shape[1])
    outranked = (more_benefit < 0) | ((more_benefit == 0) & (arms < arms[1:, None]))
    never = ((more_burden == 0) & outranked).any(axis=-1) | (leave >= np.minimum(enter, ceiling))
    toll = (benefit - ceiling * burden)[:, 1:].clip(0)
    enter = np.where(enter > ceiling, ceiling + toll, enter)
    return Switches(np.where(never, 0, enter), np.where(never, 0, leave))


class Ladder:
    """Cuts by position, where a position counts the switches made so far, per row of the study."""

    def __init__(self, switches: Switches, weights: np.ndarray) -> None:
        prices = np.hstack([switches.enter, switches.leave])
        masses = np.broadcast_to(weights[:, None] / weights.sum(), prices.shape)[prices > 0]
        prices = prices[prices > 0]
        order = np.argsort(-prices)
        prices, masses = prices[order], masses[order]
        distinct = -np.diff(prices, prepend=np.inf) > 4 * _TOLERANCE * prices
        starts = np.flatnonzero(distinct)
        ends = np.append(starts, len(prices))[1:]
        self.highest, self.lowest = prices[starts], prices[ends - 1]
        self.reached = np.append(0, np.cumsum(masses)[ends - 1])
        self.tied = (ends - starts > 4) & (np.diff(self.reached) >= SMALLEST_TIE)

    @property
    def top(self) -> float:
        return float(self.reached[-1])

    def cuts(self, positions: np.ndarray) -> Cuts:
        return np.array([self._cut(position) for position in positions])

    def _cut(self, position: float) -> tuple[float, float, float]:
        if position <= 0:
            return np.inf, np.inf, 0.0
        if position >= self.top:
            return 0.0, 0.0, 0.0
        group = int(np.searchsorted(self.reached, position, "right")) - 1
        if self.tied[group]:
            start, end = self.reached[group : group + 2]
            above = self.highest[group] * (1 + _TOLERANCE)
            return above, self.lowest[group] * (1 - _TOLERANCE), (position - start) / (end - start)
        between = (self.lowest[group - 1] + self.highest[group]) / 2 if group else np.inf
        return between, between, 0.0


@dataclass(frozen=True)
class SharpRule:
    """`contrasts` gives the benefit and the burden, each scaled to a root mean square of 1."""

    contrasts: AtomExpansion = field(metadata={"saved_as": "surfaces"})
    ceiling: float
    cut: Cuts

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        return find_switches(self.contrasts(features), self.ceiling).chances(self.cut)[0]
