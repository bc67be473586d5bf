"""The path of sharp rules, from treating nobody to treating everyone who benefits."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.contrasts import Lessons
from fwpolicy.policies.expansion import Surfaces, average
from fwpolicy.policies.prices import relative_prices
from fwpolicy.policies.sharp.projection import project
from fwpolicy.policies.sharp.rule import Ladder, SharpRule, find_switches
from fwpolicy.runtime.threads import map_in_threads

CEILING = 100.0
_STEPS = 40


@dataclass(frozen=True)
class Rankings:
    """Each fold's benefit and burdens, and their values at the study's rows."""

    surfaces: list[Surfaces]
    values: Float[np.ndarray, "folds rows criteria treated_arms"]
    reserves: Float[np.ndarray, "folds limits"]
    """The part of each bound's margin that the burden does not already include."""


def burdens(lessons: Lessons, rows: int, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """The contrasts with each row's share of the margin added to its harms, and the reserves.

    A row costs its harm and also the width that it adds to the bound. The margin z·sqrt(V/n) is
    replaced by its tangent in V at a policy that treats half of the rows.
    """
    typical = np.stack(
        [
            np.median(variance[weights > 0], axis=(0, 2)) / 2
            for variance, weights in zip(lessons.variances, lessons.weights, strict=True)
        ]
    )
    typical[:, 0] = 0
    half_margin = ndtri(confidence) * np.sqrt(typical / rows) / 2
    rate = half_margin / np.maximum(typical, 1e-300)
    return lessons.contrasts + rate[:, None, :, None] * lessons.variances, half_margin[:, 1:]


def learn_rankings(features: np.ndarray, lessons: Lessons, confidence: float) -> Rankings:
    contrasts, reserves = burdens(lessons, len(features), confidence)
    surfaces = project(features[lessons.rows], contrasts, lessons.weights)
    values = map_in_threads(lambda each: each(features), surfaces, len(features))
    return Rankings(surfaces, np.stack(values), reserves)


class _Ray:
    """One ranking with its limits merged into a single burden."""

    def __init__(self, values: np.ndarray, budgets: np.ndarray, weights: np.ndarray) -> None:
        sample = np.random.default_rng(0).permutation(len(weights))
        prices = relative_prices(values[sample, 0], values[sample, 1:], budgets, weights[sample])
        mix = np.array([[1, *np.zeros_like(prices)], [0, *prices]])
        sizes = np.sqrt(np.mean((mix @ values) ** 2, axis=(0, 2)))
        self.mix = mix / np.where(sizes > 0, sizes, 1)[:, None]
        self.switches = find_switches(self.mix @ values, CEILING)
        self.ladder = Ladder(self.switches, weights)


class SharpPath:
    """The rule that is shipped, which averages the folds' rankings, beside each fold's own.

    The shipped rule saw every row, so it looks too good on them. The folds' rules show by how
    much: compare, on each row, the one rule that never saw it with the mean of those that did.
    `policies` hands that difference on as the optimism.
    """

    def __init__(
        self, rankings: Rankings, maxima: np.ndarray, fold: np.ndarray, weights: np.ndarray
    ) -> None:
        budgets = np.maximum(maxima - rankings.reserves, maxima / 10)
        self.surfaces, self.fold, self.weights = rankings.surfaces, fold, weights
        values = rankings.values.mean(axis=0)
        self.benefit = values[:, 0]
        rays = [(values, budgets.mean(axis=0)), *zip(rankings.values, budgets, strict=True)]
        self.shipped, *self.by_fold = map_in_threads(lambda r: _Ray(*r, weights), rays, len(fold))

    @property
    def levels(self) -> np.ndarray:
        top = max(ray.ladder.top for ray in [self.shipped, *self.by_fold])
        return np.linspace(0, top, _STEPS + 1) if self.shipped.ladder.top else np.zeros(1)

    def policies(self, levels: np.ndarray) -> Policies:
        shipped_cuts = self.shipped.ladder.cuts(levels)
        fold_cuts = [ray.ladder.cuts(levels) for ray in self.by_fold]
        treats_anyone = np.isfinite(shipped_cuts[:, 1, None, None])

        def at(rows: np.ndarray) -> tuple[Chances, Chances]:
            chances = self.shipped.switches[rows].chances(shipped_cuts)
            optimism = np.zeros_like(chances)
            for j, (ray, cuts) in enumerate(zip(self.by_fold, fold_cuts, strict=True)):
                sign = np.where(self.fold[rows, None] == j, 1, -1 / (len(fold_cuts) - 1))
                optimism += sign * ray.switches[rows].chances(cuts)
            return chances, optimism * treats_anyone

        return at

    def rule(self, level: float) -> SharpRule:
        return SharpRule(average(self.surfaces).mixed(self.shipped.mix), CEILING, self._cut(level))

    def promises_gain(self, level: float) -> bool:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        chances = self.shipped.switches.chances(self._cut(level))[0]
        return bool(self.weights @ (chances * self.benefit).sum(axis=1) > 0)

    def prices(self, level: float) -> Float[np.ndarray, " limits"]:
        """The gain that one more unit of each limit would buy, by the models."""
        price = min(self._cut(level)[0, 0], CEILING)
        return price * self.shipped.mix[1, 1:] / self.shipped.mix[0, 0]

    def _cut(self, level: float) -> np.ndarray:
        return self.shipped.ladder.cuts(np.array([level]))
