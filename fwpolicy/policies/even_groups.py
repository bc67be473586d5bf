"""Move the limited groups' budgets until their bounds reach the limit together.

The walk stops at the first group to fail, and what the others have left goes unspent. The models
cannot foresee which that is, so this step reads the scores. Each group's harm is then held at its
own bound, which is why their bounds share the chance of error.
"""

from dataclasses import replace

import numpy as np

from fwpolicy.inference.measure import measure
from fwpolicy.inference.scores import Scores
from fwpolicy.policies.path import PolicyPath
from fwpolicy.problem.problem import Problem

_ROUNDS, _EVEN_ENOUGH, _MOST_CHANGE = 3, 0.04, 1.5


def even_groups(
    path: PolicyPath, scores: Scores, problem: Problem, confidence: float
) -> PolicyPath:
    """The path for those budgets. Their mean, and every other limit's, stays as it is."""
    grouped = np.array([problem.criteria[name].within is not None for name in problem.maxima])
    if grouped.sum() < 2:
        return path
    budgets = np.array(list(problem.maxima.values()))
    best, most = path, -np.inf
    for left in range(_ROUNDS, -1, -1):
        position, used = _first_failure(path, scores, problem, confidence)
        priced = grouped & (path.prices(position) > 0) & (used > 0)
        moved = priced | (grouped & (used >= used[priced].mean() if priced.any() else False))
        if (evenness := used[moved].mean() / used[moved].max() if moved.any() else 1) > most:
            best, most = path, evenness
        if not left or evenness > 1 - _EVEN_ENOUGH:
            break
        change = np.divide(used[moved].mean(), used, np.ones_like(used), where=moved)
        budgets = budgets * change.clip(1 / _MOST_CHANGE, _MOST_CHANGE)
        tuned = dict(zip(problem.maxima, budgets.tolist(), strict=True))
        path = path.for_problem(replace(problem, maxima=tuned))
    return best


def _first_failure(
    path: PolicyPath, scores: Scores, problem: Problem, confidence: float
) -> tuple[float, np.ndarray]:
    """Roughly where the walk would stop, and each bound there as a share of its limit."""
    positions = path.positions[::2]
    measures = measure(scores, path.policies(positions), confidence)
    used = np.column_stack([measures.column(n)[:, 2] / most for n, most in problem.maxima.items()])
    position = np.interp(1, np.maximum.accumulate(used.max(axis=1)), positions)
    return position, np.array([np.interp(position, positions, own) for own in used.T])
