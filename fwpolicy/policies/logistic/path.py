"""The recipe of Li et al.: one logistic policy whose estimated harm is within the limit."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Policies
from fwpolicy.inference.scores import Scores
from fwpolicy.policies.logistic.optimiser import optimise
from fwpolicy.policies.path import PolicyPath, policy_features
from fwpolicy.policies.rules.logistic import LogisticRule
from fwpolicy.problem.problem import Problem
from fwpolicy.study.study import Study

_RAISED = 1.1


def logistic_path(
    study: Study, scores: Scores, problem: Problem, *, policy_columns: Any = None
) -> "LogisticPath":
    """Optimise a logistic policy directly on the scores, with no margin. It is never certified."""
    if len(problem.maxima) > 1:
        raise ValueError(f"A logistic policy takes one limit, not {list(problem.maxima)}.")
    return LogisticPath(study, scores, problem, policy_columns)


class LogisticPath(PolicyPath):
    """The rule that is best on the `scores`, scaled down from position 1 to nobody at 0.

    The best rule with no limit shows whether the limit binds, and a raised one gives its price.
    """

    in_sample = True

    def __init__(self, study: Study, scores: Scores, problem: Problem, columns: Any) -> None:
        self.study, self.scores = study, scores
        self.encoder, self.features = policy_features(study, columns)
        ((limited, most),) = problem.maxima.items()
        values = np.stack([scores.values[:, :, scores.names.index(n), 0] for n in problem.priced])
        maxima = np.array([most, _RAISED * most, np.inf])
        benefits, harms = values[:, None].repeat(len(maxima), axis=1)
        rules = optimise(self.features, benefits, harms, maxima, scores.weights)
        chances = np.stack([rule.chances(self.features) for rule in rules])
        shares = scores.weights / scores.weights.sum()
        gain, harm = np.einsum("cia,pia,i->cp", values, chances, shares)
        self.best, self.price = rules[0], max(gain[1] - gain[0], 0) / (maxima[1] - most)
        self.cut_short_by = (limited,) if harm[2] > most else ()

    def for_problem(self, problem: Problem) -> "LogisticPath":
        return LogisticPath(self.study, self.scores, problem, self.encoder.names)

    @property
    def positions(self) -> np.ndarray:
        return np.array([0.0, 1.0])

    def policies(self, positions: np.ndarray) -> Policies:
        scales = positions[:, None, None]
        return lambda rows: (scales * self.best.chances(self.features[rows]), None)

    def rule(self, position: float) -> LogisticRule:
        return replace(self.best, ceiling=float(position * self.best.ceiling))

    def promises_gain(self, position: float) -> bool:
        return self.best.ceiling > 0

    def prices(self, position: float) -> Float[np.ndarray, " 1"]:
        return np.array([self.price])
