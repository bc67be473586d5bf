"""The path of sharp rules, from treating nobody to treating everyone who benefits."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.optimism import mean_distance
from fwpolicy.policies.path import PolicyPath, policy_features
from fwpolicy.policies.prices import CEILING, shadow_prices
from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.rules.sharp import SharpRule, find_switches
from fwpolicy.policies.sharp.rays import SharpRays
from fwpolicy.policies.support import rank_within_support, support_of
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study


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
    rankings = rank_within_support(encoder, features, contrasts, confidence)
    return SharpPath(study, encoder, rankings, problem)


class SharpPath(SharpRays, PolicyPath):
    """A study's sharp rules."""

    def __init__(
        self, study: Study, encoder: Encoder, rankings: Rankings, problem: Problem
    ) -> None:
        super().__init__(rankings, study.weights, problem)
        self.study, self.encoder = study, encoder

    def for_problem(self, problem: Problem) -> "SharpPath":
        return SharpPath(self.study, self.encoder, self.rankings, problem)

    def rule(self, position: float) -> SharpRule:
        return replace(super().rule(position), support=support_of(self.rankings))

    def choose(
        self, values: Float[np.ndarray, "rows criteria treated_arms"], position: float
    ) -> Float[np.ndarray, "rows treated_arms"]:
        """That rule's chances for people whose benefit and burdens are these `values`."""
        return find_switches(self.shipped.mix @ values, CEILING).chances(self.cut(position))[0]

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return shadow_prices(self.cut(position)[0, 0], self.shipped.mix)

    def disagreement(self, position: float) -> float:
        at = np.array([position])
        by_fold = [ray.switches.chances(ray.ladder.cuts(at))[0] for ray in self.by_fold]
        return mean_distance(np.array(by_fold), self.study.weights)
