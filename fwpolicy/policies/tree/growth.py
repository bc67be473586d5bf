"""Grow a tree that imitates the sharp rule at one price, and give its leaves their arms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from fwpolicy.policies.rules.tree import Question, TreeRule

_SMALLEST_LEAF = 0.025
_FEWEST_ROWS = 10
_SHARPEST = 0.02

Rows = Bool[np.ndarray, " rows"]


@dataclass(frozen=True)
class Grower:
    """`answers` holds each row's answer to each question, as 0 or 1. `weights` sum to 1."""

    questions: list[Question]
    answers: Float[np.ndarray, "rows questions"]
    weights: Float[np.ndarray, " rows"]

    def grow(
        self, net: Float[np.ndarray, "rows treated_arms"], depth: int, softness: float
    ) -> tuple[TreeRule, list[Rows]]:
        """A tree with empty leaves, and the rows in each leaf.

        A split is worth the `net` benefit that its two sides have under their best arms, so a
        mistake counts by what it costs. Above the last split that maximum is softened, or a split
        that pays only together with a later one would never be made.
        """
        net = net / max(net.std(axis=0).max(), 1e-6 * abs(net).max(), 1e-300)
        totals = np.column_stack([np.ones(len(net)), self.weights, self.weights[:, None] * net])

        def split(rows: Rows, left: int) -> tuple[TreeRule, list[Rows]]:
            temperature = softness if left > 1 else _SHARPEST
            best = self._best_question(totals[rows], rows, temperature) if left else None
            if best is None:
                return TreeRule(), [rows]
            yes = self.answers[:, best] > 0
            branches, leaves = zip(*(split(rows & s, left - 1) for s in (yes, ~yes)), strict=True)
            return TreeRule((), self.questions[best], branches), leaves[0] + leaves[1]

        return split(np.ones(len(net), dtype=bool), depth)

    def _best_question(self, totals: np.ndarray, rows: Rows, temperature: float) -> int | None:
        def worth(sums: np.ndarray) -> np.ndarray:
            means = np.pad(sums[:, 2:] / sums[:, 1:2], ((0, 0), (1, 0)))
            return sums[:, 1] * temperature * logsumexp(means / temperature, axis=1)

        whole = totals.sum(axis=0, keepdims=True)
        yes = self.answers[rows].T @ totals
        smaller = np.minimum(yes, whole - yes)
        allowed = np.flatnonzero((smaller[:, :2] >= [_FEWEST_ROWS, _SMALLEST_LEAF]).all(axis=1))
        if not len(allowed):
            return None
        gained = worth(yes[allowed]) + worth(whole - yes[allowed]) - worth(whole)
        # Of questions that are worth the same, the first is the simplest.
        return int(allowed[gained.round(9).argmax()]) if gained.max() > 1e-6 else None


def fill(shape: TreeRule, leaves: Iterator[np.ndarray]) -> TreeRule:
    """The tree with these chances in its leaves, less the questions whose two leaves agree."""
    if shape.question is None:
        return TreeRule(tuple(next(leaves).tolist()))
    yes, no = (fill(branch, leaves) for branch in shape.branches)
    return yes if yes.given and yes.given == no.given else replace(shape, branches=(yes, no))


def prune(tree: TreeRule, features: np.ndarray) -> TreeRule:
    """Drop each question that one of its own branches makes needless on these rows."""
    if tree.question is None:
        return tree
    chances = tree.chances(features)
    for branch in tree.branches:
        if np.array_equal(branch.chances(features), chances):
            return prune(branch, features)
    yes = tree.question.holds(features)
    branches = prune(tree.branches[0], features[yes]), prune(tree.branches[1], features[~yes])
    return replace(tree, branches=branches)
