"""A fixed sequence of trees, safest first: at each use of the limits, the one that gains most."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.prices import CEILING, merge_limits, relative_prices, shadow_prices
from fwpolicy.policies.rules.sharp import find_switches
from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.policies.tree.growth import Grower, fill
from fwpolicy.policies.tree.questions import list_questions
from fwpolicy.study.encoding import Encoder

_PRICES = 16
_SOFTNESSES = (0.05, 0.5)
_FRACTIONS = np.arange(1, 20) / 20
# What a tree must gain in addition, as a share, to be worth another leaf, and a drawn arm.
_LEAF_TOLL, _DRAWING_TOLL = 0.003, 0.15
# The models may miss the harm altogether, so treating everyone uses at least this of the limits.
_LEAST_USE = 0.25

ByCriterion = Float[np.ndarray, "rows criteria treated_arms"]


@dataclass(frozen=True)
class Candidate:
    """A tree's shape and the chances in its leaves, with what the models expect of it."""

    shape: TreeRule
    leaves: Float[np.ndarray, "leaves treated_arms"]
    merit: float
    use: float
    prices: Float[np.ndarray, " limits"]


def find_trees(
    encoder: Encoder,
    features: np.ndarray,
    contrasts: ByCriterion,
    budgets: Float[np.ndarray, " limits"],
    weights: Float[np.ndarray, " rows"],
    depth: int,
) -> list[Candidate]:
    """Treating nobody, and then each tree that beats all those that use less of the limits."""
    weights = weights / weights.sum()
    mixes = _mixes(contrasts, budgets, weights)
    benefit, burden = (mixes[0] @ contrasts).transpose(1, 0, 2)
    questions, answers = list_questions(
        encoder, features, np.hstack([benefit, burden, benefit - burden])
    )
    grower = Grower(questions, answers.astype(np.float64), weights)
    found: list[Candidate] = []
    for mix in mixes:
        values = mix @ contrasts
        for price, softness in product(_prices(values), _SOFTNESSES):
            shape, members = grower.grow(values[:, 0] - price * values[:, 1], depth, softness)
            found += _assignments(shape, np.array(members) * weights, contrasts, mix, budgets)
    path = [Candidate(TreeRule(), np.zeros_like(benefit[:1]), 0.0, 0.0, np.zeros_like(budgets))]
    for candidate in sorted(found, key=lambda each: (round(each.use, 9), -each.merit)):
        if candidate.merit > path[-1].merit * (1 + 1e-9):
            path.append(candidate)
    return path


def _mixes(contrasts: ByCriterion, budgets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Ways to merge the criteria into a benefit and one burden, each with a typical size of 1.

    A tree cannot balance several limits as finely as the full policy, so each is also stressed.
    """
    best = relative_prices(contrasts[:, 0], contrasts[:, 1:], budgets, weights)
    stressed = best + np.diag(best @ budgets / budgets) if len(budgets) > 1 else []
    return [merge_limits(contrasts, prices) for prices in (best, *stressed)]


def _prices(values: np.ndarray) -> np.ndarray:
    """Zero, and prices spread evenly among those at which a row takes an arm."""
    entries = find_switches(values, CEILING).enter
    entries = np.append(entries[entries > 0], 0)
    return np.unique([0, *np.quantile(entries, np.arange(1, _PRICES) / _PRICES)])


def _assignments(
    shape: TreeRule,
    members: Float[np.ndarray, "leaves rows"],
    contrasts: ByCriterion,
    mix: np.ndarray,
    budgets: np.ndarray,
) -> Iterator[Candidate]:
    """The sharp rule on the leaves as its price falls, and the part-way steps in between."""
    sizes, totals = members.sum(axis=1), np.tensordot(members, contrasts, 1)
    switches = find_switches(mix @ totals / sizes[:, None, None], CEILING)
    prices = np.unique([0, *switches.enter.ravel(), *switches.leave.ravel()])[::-1]
    steps = switches.chances(np.column_stack([prices, prices, np.zeros_like(prices)]))
    for price, (before, after) in zip(prices, pairwise(steps), strict=False):
        shadow = shadow_prices(price, mix)
        for fractions, toll in (([1.0], 0.0), (_FRACTIONS, _DRAWING_TOLL)):
            leaves = (before + np.multiply.outer(fractions, after - before)).round(2)
            count = sum(not node.branches for node in fill(shape, iter(leaves[0])).nodes())
            expected = np.einsum("fla,lca->fc", leaves, totals)
            merits = expected[:, 0] * (1 - toll - _LEAF_TOLL * count)
            treated = leaves.sum(axis=2) @ sizes
            spent = (expected[:, 1:] / budgets).max(axis=1, initial=0)
            uses = np.maximum(spent, _LEAST_USE * treated)
            for parts in zip(leaves, merits, uses, strict=True):
                yield Candidate(shape, *parts, prices=shadow)
