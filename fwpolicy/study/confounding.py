"""A response under the worst hidden confounder of a given strength (Tan's model).

Something unrecorded may multiply a person's odds of an arm by any factor from 1/Λ to Λ. The mean
among those who did not get the arm is then at most E[Y + D] among those who did, where

    D = (Λ − 1)(Y − q)₊ + (1 − 1/Λ)(q − Y)₊

That holds for any pivot q(x), so a wrong model can only widen the bound. It is sharp at the
quantile Λ/(Λ + 1). The scores are those of Dorn, Guo and Kallus, and the lower bound mirrors them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float

from fwpolicy.study.response import Observations

STRONGEST = 100.0
_MOST_BINS, _ROWS_PER_BIN = 16, 200

ByArm = Float[np.ndarray, "rows arms"]


@dataclass(frozen=True)
class Confounded:
    """What a score reads of `Observations`, for the bound on each arm's mean.

    A row whose response is missing counts among those who did not get its arm.
    """

    seen: Observations
    shift: ByArm
    """E[D]: how far the mean of those who did not get the arm lies from that of those who did."""
    shift_residuals: ByArm
    """D less its mean, in the arm that a row got."""
    slope: ByArm
    """How D moves with the response."""

    @property
    def propensity(self) -> ByArm:
        return self.seen.propensity

    @property
    def span(self) -> tuple[float, float]:
        return self.seen.span

    @cached_property
    def means(self) -> ByArm:
        return self.seen.means + (1 - self.propensity) * self.shift

    @property
    def weighted_residuals(self) -> ByArm:
        seen, others = self.seen, 1 - self.propensity
        # The last term corrects the share who did not get the arm, which is estimated too.
        miscounted = (self.propensity - seen.received) * (self.propensity > 0)
        added = others * seen.inverse_propensity * self.shift_residuals
        return seen.weighted_residuals + added + miscounted * self.shift

    @property
    def error_products(self) -> Float[np.ndarray, "rows treated_arms"]:
        return self.seen.error_products * self._stretch[:, :1] * self._stretch[:, 1:]

    def noise(self) -> tuple[ByArm, ByArm]:
        if self.seen.bounded:
            variance, skew = self.seen.noise()
            return variance * self._stretch**2, skew * self._stretch
        added = ((1 - self.propensity) * self.shift_residuals).sum(axis=1)
        return replace(self.seen, values=self.seen.values + added).noise()

    @cached_property
    def _stretch(self) -> ByArm:
        return 1 + (1 - self.propensity) * self.slope


Seen = Observations | Confounded


def confound(
    seen: Observations, odds_ratio: float, signs: Float[np.ndarray, " arms"]
) -> Confounded:
    """Each arm's mean as high as it can be where its sign is 1, and as low where it is −1.

    Each row takes the pivot that promises the least shift: an end of the response's range, at
    which D is linear in the response, or a quantile. For an event, an end is the quantile.
    """
    ends = np.outer(seen.span, signs)
    above = (odds_ratio - 1) * (signs * seen.means - ends.min(axis=0))
    below = (1 - 1 / odds_ratio) * (ends.max(axis=0) - signs * seen.means)
    slope = np.where(above <= below, odds_ratio - 1, 1 / odds_ratio - 1)
    shift, residuals = np.minimum(above, below), slope * signs * seen.residuals
    if _has_quantiles(seen):
        for arm, sign in enumerate(signs):
            found = _at_quantiles(seen, arm, sign, odds_ratio)
            less = found[0] < shift[:, arm]
            for whole, own in zip((shift, residuals, slope), found, strict=True):
                whole[less, arm] = own[less]
    return Confounded(seen, signs * shift, signs * residuals, slope)


def _has_quantiles(seen: Observations) -> bool:
    """A censored response has none to read, and gets the bound for any law within its range."""
    if seen.censoring is not None:
        return False
    return not seen.bounded or bool(((seen.values > 0) & (seen.values < 1)).any())


def _at_quantiles(
    seen: Observations, arm: int, sign: float, odds_ratio: float
) -> Float[np.ndarray, "3 rows"]:
    """The shift, its residual and its slope, for the response times `sign`.

    The pivot is the mean plus the residuals' quantile among rows with a like mean.
    """
    means, received = seen.means[:, arm], seen.received[:, arm]
    errors, weights = sign * seen.residuals[:, arm], seen.weights * received
    size = weights.sum() ** 2 / max(weights @ weights, 1e-300)
    if not size:
        return np.full((3, len(means)), np.inf)
    bins = int(np.clip(size // _ROWS_PER_BIN, 1, _MOST_BINS))
    counted = means[weights > 0]
    edges = np.unique(np.quantile(counted, np.arange(1, bins) / bins, method="lower"))
    cell = np.searchsorted(edges[edges < counted.max()], means)
    found, level = np.zeros((3, len(means))), odds_ratio / (odds_ratio + 1)
    for rows in (np.flatnonzero(cell == each) for each in range(cell.max() + 1)):
        own, error = weights[rows] / weights[rows].sum(), errors[rows]
        pivot = np.quantile(error[own > 0], level, weights=own[own > 0], method="inverted_cdf")
        loss = np.where(error > pivot, odds_ratio - 1, 1 / odds_ratio - 1) * (error - pivot)
        centred = (loss - own @ loss) * received[rows]
        found[0, rows], found[1, rows] = own @ loss, centred
        found[2, rows] = own @ (centred * error) / max(own @ error**2, 1e-300)
    return found
