"""The values of a numeric column that a study can speak for."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

_YEAR = 365.25 * 86_400
_YEARS_BEFORE, _YEARS_AFTER = 10, 50
_LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True)
class Extent:
    """One value outside `plausible` is a mistake. So is a table that is mostly outside `usual`."""

    usual: tuple[float, float] = (-_LARGEST, _LARGEST)
    plausible: tuple[float, float] = (-_LARGEST, _LARGEST)

    def unusual(self, values: np.ndarray) -> Bool[np.ndarray, " rows"]:
        return (values < self.usual[0]) | (values > self.usual[1])

    def far(self, values: np.ndarray) -> Bool[np.ndarray, " rows"]:
        return (values < self.plausible[0]) | (values > self.plausible[1])


def find_extent(
    knots: Float[np.ndarray, " knots"],
    ranks: Float[np.ndarray, " knots"],
    extremes: Float[np.ndarray, " 2"],
    dates: bool,
) -> Extent:
    """From the quantiles, and wide enough for the study's own `extremes`.

    So the policy that is shipped treats the study's rows as the one that was certified did.
    """
    ends, outward = knots[[0, -1]], np.array([-1, 1])
    span, size = ends[1] - ends[0], abs(ends)
    with np.errstate(over="ignore"):
        if dates:  # New patients come after the study's.
            near = wide = np.maximum(span, _YEAR * np.array([_YEARS_BEFORE, _YEARS_AFTER]))
        elif not span:
            near = wide = 3 * np.maximum(size, 1)
        else:
            # The share of the size lets a calendar year or a day's number move on.
            near = np.maximum(span / 10, size / 20)
            wide = np.maximum(np.maximum(0.9 * span, size / 10), _tails(knots, ranks))
        # Doubling tells no more of the most extreme person than an order of magnitude.
        needed = 2 * outward * (extremes - ends) / wide
        wide = wide * 2 ** np.ceil(np.log2(needed.clip(1)))
        low, high = (ends + outward * wide).clip(-_LARGEST, _LARGEST).tolist()
        least, most = (ends + outward * near).tolist()
    if span and not dates and extremes[0] >= (floor := _floor(knots, ranks)):
        low = max(low, floor)
    return Extent((max(least, low), min(most, high)), (low, high))


def _tails(knots: np.ndarray, ranks: np.ndarray) -> Float[np.ndarray, " 2"]:
    """Room past each end, which grows with how far that end already lies past its decile."""
    median, ends = np.interp(0.5, ranks, knots), knots[[0, -1]]
    to_end, to_decile = abs(ends - median), abs(np.interp([0.1, 0.9], ranks, knots) - median)
    stretch = np.divide(to_end, to_decile, np.ones(2), where=to_decile > 0)
    return np.asarray(to_end * (1.5 * stretch - 1))


def _floor(knots: np.ndarray, ranks: np.ndarray) -> float:
    """An amount cannot fall far below its least, as a code such as −99 or a fraction does."""
    least, low, median, most = np.interp([0, 0.05, 0.5, 1], ranks, knots).tolist()
    if least < 0:
        return -_LARGEST
    if least > median / 5:
        return float(least / 8)
    skewed = most - median > 2 * (median - least)
    return 0.0 if skewed or not least else float(min(least - 2 * (low - least), 0.0))
