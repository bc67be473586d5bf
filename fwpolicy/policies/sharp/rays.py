"""The sharp rules of some rankings, in the order of a falling price."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.optimism import optimism_sign
from fwpolicy.policies.prices import CEILING, Mix, find_budgets, merge_limits, relative_prices
from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.rules.expansion import average
from fwpolicy.policies.rules.sharp import Cuts, Ladder, SharpRule, Switches, find_switches
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.arrays import Rows, mapped, namespace, stacked, summed, surely

STEPS = 40
_EVERY_ROW = slice(None)


class Ray(NamedTuple):
    """One ranking with its limits merged into a single burden."""

    mix: Mix
    switches: Switches
    ladder: Ladder


class SharpRays:
    """The rule that is shipped, which averages the folds' rankings, beside each fold's own.

    The shipped rule saw every row, so it looks too good on them. The folds' rules show by how
    much, which `policies` hands on as the optimism. The rows of `sample` line the rules up.
    """

    def __init__(
        self, rankings: Rankings, weights: np.ndarray, problem: Problem, sample: Rows = _EVERY_ROW
    ) -> None:
        self.rankings, self.weights = rankings, weights
        several = len(problem.maxima) > 1
        shuffled = np.random.default_rng(0).permutation(len(weights)) if several else _EVERY_ROW

        def ray(values: np.ndarray, budgets: np.ndarray) -> Ray:
            drawn = values[shuffled]
            prices = relative_prices(drawn[:, 0], drawn[:, 1:], budgets, weights[shuffled])
            mix = merge_limits(values, prices)
            switches = find_switches(mix @ values, CEILING)
            return Ray(mix, switches, Ladder.of(switches.at(sample), weights[sample]))

        budgets, values = find_budgets(problem, rankings.reserves), rankings.values.mean(axis=0)
        self.benefit = values[:, 0]
        self.shipped = ray(values, budgets.mean(axis=0))
        self.by_fold = mapped(ray, rankings.values, budgets, rows=len(weights))

    @property
    def positions(self) -> np.ndarray:
        xp, own = namespace(self.benefit), self.shipped.ladder.top
        if surely(own == 0):
            return np.zeros(1)
        (tops,) = stacked(lambda ray: (ray.ladder.top,), self.by_fold)
        return xp.linspace(0, xp.maximum(own, tops.max()) * (own > 0), STEPS + 1)

    def policies(self, positions: np.ndarray) -> Policies:
        shipped_cuts = self.shipped.ladder.cuts(positions)
        (fold_cuts,) = stacked(lambda ray: (ray.ladder.cuts(positions),), self.by_fold)
        treats_anyone, folds = shipped_cuts[:, 1, None, None] < np.inf, len(fold_cuts)

        def at(rows: Rows) -> tuple[Chances, Chances]:
            def signed(ray: Ray, cuts: Cuts, left_out: int) -> Chances:
                sign = optimism_sign(self.rankings.fold[rows], left_out, folds)
                return sign * ray.switches.at(rows).chances(cuts)

            optimism = summed(signed, self.by_fold, fold_cuts, np.arange(folds))
            return self.shipped.switches.at(rows).chances(shipped_cuts), optimism * treats_anyone

        return at

    def rule(self, position: float) -> SharpRule:
        merged = average(self.rankings.functions).mixed(self.shipped.mix)
        return SharpRule(merged, CEILING, self.cut(position))

    def promises_gain(self, position: float) -> Any:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        chances = self.shipped.switches.chances(self.cut(position))[0]
        return self.weights @ (chances * self.benefit).sum(axis=1) > 0

    def cut(self, position: float) -> Float[np.ndarray, "1 3"]:
        return self.shipped.ladder.cuts(namespace(position).asarray([position]))
