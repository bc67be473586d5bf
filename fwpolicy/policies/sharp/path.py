"""The path of sharp rules, from treating nobody to treating everyone who benefits."""

from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.path import PolicyPath, mean_distance, optimism_sign, policy_features
from fwpolicy.policies.prices import (
    CEILING,
    find_budgets,
    merge_limits,
    relative_prices,
    shadow_prices,
)
from fwpolicy.policies.rankings import Rankings, learn_rankings
from fwpolicy.policies.rules.expansion import average
from fwpolicy.policies.rules.sharp import Ladder, SharpRule, find_switches
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.threads import map_in_threads
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_STEPS = 40


def sharp_path(
    study: Study,
    contrasts: Contrasts,
    problem: Problem,
    *,
    policy_columns: Any = None,
    confidence: float = 0.95,
) -> "SharpPath":
    """Project each fold's contrasts on the hull by Frank-Wolfe, and order rules by falling λ."""
    encoder, features = policy_features(study, policy_columns)
    return SharpPath(study, encoder, learn_rankings(features, contrasts, confidence), problem)


class _Ray:
    """One ranking with its limits merged into a single burden."""

    def __init__(self, values: np.ndarray, budgets: np.ndarray, weights: np.ndarray) -> None:
        sample = np.random.default_rng(0).permutation(len(weights))
        prices = relative_prices(values[sample, 0], values[sample, 1:], budgets, weights[sample])
        self.mix = merge_limits(values, prices)
        self.switches = find_switches(self.mix @ values, CEILING)
        self.ladder = Ladder(self.switches, weights)


class SharpPath(PolicyPath):
    """The rule that is shipped, which averages the folds' rankings, beside each fold's own.

    The shipped rule saw every row, so it looks too good on them. The folds' rules show by how
    much, which `policies` hands on as the optimism.
    """

    def __init__(
        self, study: Study, encoder: Encoder, rankings: Rankings, problem: Problem
    ) -> None:
        self.study, self.encoder, self.rankings = study, encoder, rankings
        budgets, weights = find_budgets(problem, rankings.reserves), study.weights
        values = rankings.values.mean(axis=0)
        self.benefit = values[:, 0]
        rays = [(values, budgets.mean(axis=0)), *zip(rankings.values, budgets, strict=True)]
        self.shipped, *self.by_fold = map_in_threads(lambda r: _Ray(*r, weights), rays, study.rows)

    def for_problem(self, problem: Problem) -> "SharpPath":
        return SharpPath(self.study, self.encoder, self.rankings, problem)

    @property
    def positions(self) -> np.ndarray:
        top = max(ray.ladder.top for ray in [self.shipped, *self.by_fold])
        return np.linspace(0, top, _STEPS + 1) if self.shipped.ladder.top else np.zeros(1)

    def policies(self, positions: np.ndarray) -> Policies:
        shipped_cuts = self.shipped.ladder.cuts(positions)
        fold_cuts = [ray.ladder.cuts(positions) for ray in self.by_fold]
        treats_anyone = np.isfinite(shipped_cuts[:, 1, None, None])

        def at(rows: np.ndarray) -> tuple[Chances, Chances]:
            chances = self.shipped.switches[rows].chances(shipped_cuts)
            optimism = np.zeros_like(chances)
            for j, (ray, cuts) in enumerate(zip(self.by_fold, fold_cuts, strict=True)):
                sign = optimism_sign(self.rankings.fold[rows], j, len(fold_cuts))
                optimism += sign * ray.switches[rows].chances(cuts)
            return chances, optimism * treats_anyone

        return at

    def rule(self, position: float) -> SharpRule:
        merged = average(self.rankings.functions).mixed(self.shipped.mix)
        return SharpRule(merged, CEILING, self._cut(position))

    def choose(
        self, values: Float[np.ndarray, "rows criteria treated_arms"], position: float
    ) -> Float[np.ndarray, "rows treated_arms"]:
        """That rule's chances for people whose benefit and burdens are these `values`."""
        return find_switches(self.shipped.mix @ values, CEILING).chances(self._cut(position))[0]

    def promises_gain(self, position: float) -> bool:
        """Whether the models expect any gain. Near the start, saving harm can outweigh it."""
        chances = self.shipped.switches.chances(self._cut(position))[0]
        return bool(self.study.weights @ (chances * self.benefit).sum(axis=1) > 0)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return shadow_prices(self._cut(position)[0, 0], self.shipped.mix)

    def disagreement(self, position: float) -> float:
        at = np.array([position])
        by_fold = [ray.switches.chances(ray.ladder.cuts(at))[0] for ray in self.by_fold]
        return mean_distance(np.array(by_fold), self.study.weights)

    def _cut(self, position: float) -> np.ndarray:
        return self.shipped.ladder.cuts(np.array([position]))
