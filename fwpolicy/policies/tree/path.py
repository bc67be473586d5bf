"""The path of shallow trees, each of which imitates the sharp rule at some price."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Policies
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.design import MOST_ROWS
from fwpolicy.policies.path import PolicyPath, policy_features
from fwpolicy.policies.policy import Policy
from fwpolicy.policies.prices import find_budgets
from fwpolicy.policies.rules.tree import TreeRule, stand_alone
from fwpolicy.policies.tree.growth import fill, prune
from fwpolicy.policies.tree.search import Candidate, find_trees
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_STEPS = 40


def tree_path(
    study: Study,
    contrasts: Contrasts,
    problem: Problem,
    *,
    test_rows: int,
    max_depth: int = 3,
    policy_columns: Any = None,
    confidence: float = 0.95,
) -> "TreePath":
    """Trees that learn from all the rows of `contrasts`, to be certified on `test_rows` others."""
    encoder, features = policy_features(study, policy_columns)
    by_fold, reserves = contrasts.with_margin(test_rows, confidence)
    values = np.einsum("ji,jica->ica", contrasts.weights / contrasts.weights.sum(axis=0), by_fold)
    budgets = find_budgets(problem, reserves.mean(axis=0))
    used = contrasts.rows[:MOST_ROWS]
    training, weights = features[used], study.weights[used]
    trees = find_trees(encoder, training, values[:MOST_ROWS], budgets, weights, max_depth)
    return TreePath(study, encoder, features, training, trees)


@dataclass(eq=False)
class TreePath(PolicyPath):
    """The trees in order. They learned from `training`, and are asked about `features`."""

    study: Study
    encoder: Encoder
    features: np.ndarray
    training: np.ndarray
    trees: list[Candidate]
    _pruned: dict[int, TreeRule] = field(default_factory=dict)

    @property
    def positions(self) -> np.ndarray:
        return np.unique(np.linspace(0, len(self.trees) - 1, _STEPS + 1).round())

    def policies(self, positions: np.ndarray) -> Policies:
        rules = [self.rule(position) for position in positions]

        def at(rows: np.ndarray) -> tuple[np.ndarray, None]:
            features = self.features[rows]
            return np.stack([rule.chances(features) for rule in rules]), None

        return at

    def rule(self, position: float) -> TreeRule:
        if (index := int(position)) not in self._pruned:
            tree = self.trees[index]
            self._pruned[index] = prune(fill(tree.shape, iter(tree.leaves)), self.training)
        return self._pruned[index]

    def policy(self, position: float) -> Policy:
        """It reads only the columns that its tree asks about."""
        tree = self.rule(position)
        encoder, rule = stand_alone(tree, self.encoder, self.features, self.study.weights)
        return replace(super().policy(position), encoder=encoder, rule=rule)

    def promises_gain(self, position: float) -> bool:
        return self.trees[int(position)].merit > 0

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return self.trees[min(int(position) + 1, len(self.trees) - 1)].prices
