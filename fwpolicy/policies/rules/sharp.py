"""The sharp rule: give the arm with the largest benefit − price × burden, if that is positive."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.support import Support, where_supported
from fwpolicy.runtime.arrays import Rows, divide, namespace, needed, perhaps

SMALLEST_TIE = 0.005

Cuts = Float[np.ndarray, "cuts 3"]
"""Prices (above, below) and a fraction: the rule at `below` with that chance, else at `above`."""


class Switches(NamedTuple):
    """As the price falls, a row takes each arm between the price `enter` and the price `leave`."""

    enter: Float[np.ndarray, "rows treated_arms"]
    leave: Float[np.ndarray, "rows treated_arms"]

    def at(self, rows: Rows) -> "Switches":
        return Switches(self.enter[rows], self.leave[rows])

    def chances(self, cuts: Cuts) -> Float[np.ndarray, "cuts rows treated_arms"]:
        above, below, fraction = cuts.T[:, :, None, None]
        chances = self._taken(above).astype(cuts.dtype)
        if perhaps(fraction.any()):
            chances += fraction * (self._taken(below) - chances)
        return chances

    def _taken(self, price: np.ndarray) -> np.ndarray:
        return (self.enter > price) & (self.leave <= price)


def find_switches(values: Float[np.ndarray, "rows 2 treated_arms"], ceiling: float) -> Switches:
    """Where each arm's line, benefit − price × burden, is above control's and every other arm's.

    An arm with a negative burden would be given at any price. So past the `ceiling` the price
    becomes a toll on treating at all, and the path always starts from treating nobody.
    """
    xp = namespace(values)
    benefit, burden = xp.pad(values, ((0, 0), (0, 0), (1, 0))).transpose(1, 0, 2)
    more_benefit = benefit[:, 1:, None] - benefit[:, None]
    more_burden = burden[:, 1:, None] - burden[:, None]
    crossing = more_benefit / xp.where(more_burden == 0, 1, more_burden)
    enter = xp.where(more_burden > 0, crossing, np.inf).min(axis=-1)
    leave = xp.where(more_burden < 0, crossing, 0).max(axis=-1).clip(0)
    arms = np.arange(benefit.shape[1])
    outranked = (more_benefit < 0) | ((more_benefit == 0) & (arms < arms[1:, None]))
    never = ((more_burden == 0) & outranked).any(axis=-1) | (leave >= xp.minimum(enter, ceiling))
    toll = (benefit - ceiling * burden)[:, 1:].clip(0)
    enter = xp.where(enter > ceiling, ceiling + toll, enter)
    return Switches(xp.where(never, 0, enter), xp.where(never, 0, leave))


class Ladder(NamedTuple):
    """Cuts by position, where a position counts the switches made so far, per row of the study.

    The switches' `prices` fall to a last one of 0. Those that only rounding parts share a `group`.
    """

    prices: Float[np.ndarray, " switches"]
    group: Int[np.ndarray, " switches"]
    reached: Float[np.ndarray, " switches+1"]
    """The position before each switch, and after the last."""

    @staticmethod
    def of(switches: Switches, weights: np.ndarray) -> "Ladder":
        xp = namespace(switches.enter)
        prices = xp.hstack([switches.enter, switches.leave])
        masses = (weights[:, None] / weights.sum() * (prices > 0)).ravel()
        made = needed(prices.ravel() > 0)
        prices, masses = (xp.append(part[made], 0) for part in (prices.ravel(), masses))
        order = xp.argsort(-prices)
        prices = prices[order]
        distinct = -xp.diff(prices, prepend=np.inf) > 4 * _tolerance(prices) * prices
        return Ladder(prices, distinct.cumsum(), xp.append(0, masses[order].cumsum()))

    @property
    def top(self) -> float:
        return self.reached[-1]

    def cuts(self, positions: np.ndarray) -> Cuts:
        xp, prices, tolerance = namespace(self.prices), self.prices, _tolerance(self.prices)
        group = self.group[xp.searchsorted(self.reached[1:-1], positions, "right")]
        start, end = xp.searchsorted(self.group, xp.stack([group, group + 1]))
        before, mass = self.reached[start], self.reached[end] - self.reached[start]
        above, below = prices[start] * (1 + tolerance), prices[end - 1] * (1 - tolerance)
        within = xp.stack([above, below, divide(positions - before, mass, 0).clip(0, 1)])
        between = xp.where(start > 0, (prices[start - 1] + prices[start]) / 2, np.inf)
        price = xp.where(positions <= 0, np.inf, xp.where(positions >= self.top, 0, between))
        inside = (positions > 0) & (positions < self.top)
        tied = inside & (end - start > 4) & (mass >= SMALLEST_TIE)
        return xp.where(tied, within, xp.stack([price, price, xp.zeros_like(price)])).T


def _tolerance(prices: np.ndarray) -> float:
    return 1e-9 if prices.dtype == np.float64 else 1e-5


@dataclass(frozen=True)
class SharpRule:
    """`contrasts` gives the benefit and the burden, each scaled to a root mean square of 1."""

    contrasts: AtomExpansion = field(metadata={"saved_as": "surfaces"})
    ceiling: float
    cut: Cuts
    support: Support | None = None

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        values = where_supported(self.support, features, self.contrasts(features), 0)
        return find_switches(values, self.ceiling).chances(self.cut)[0]
