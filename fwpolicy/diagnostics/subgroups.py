"""Policies' estimates within each of a study's groups."""

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.records import GroupEstimates
from fwpolicy.inference.certificate import estimate
from fwpolicy.inference.measure import Chances, Estimate
from fwpolicy.inference.scores import Scores, rescore, restrict
from fwpolicy.problem.criteria import TREATED
from fwpolicy.problem.problem import Problem
from fwpolicy.study.disclosure import is_small, rounded_shares
from fwpolicy.study.study import Study
from fwpolicy.study.times.censored import CensoredResponse


def estimate_by_group(
    study: Study,
    chances: Chances,
    optimism: Chances,
    scores: Scores,
    problem: Problem,
    confidence: float,
) -> list[tuple[GroupEstimates, ...]]:
    """For each policy, one record for each group. Chances may be two policies' difference."""
    if study.groups is None:
        return [()] * len(chances)
    if scores.members is not None:
        problem = Problem({n: c for n, c in problem.criteria.items() if not c.within}, {})
        scores = rescore(scores, problem.criteria)
    table = []
    for group, members in zip(study.groups.each, study.groups.members.T, strict=True):
        own = restrict(scores, members[:, None])
        # A policy that treats nobody there has no effect, whomever the folds' policies treated.
        acts = chances[:, members].any(axis=(1, 2), keepdims=True)
        found = estimate(chances, own, problem, optimism=optimism * acts, confidence=confidence)
        rows = np.flatnonzero(members & (scores.weights > 0))
        shown = (
            _disclosed(study, rows, *pair) for pair in zip(chances[:, rows], found, strict=True)
        )
        table.append([GroupEstimates(group, int(members.sum()), each) for each in shown])
    return list(zip(*table, strict=True))


def _disclosed(
    study: Study,
    rows: np.ndarray,
    chances: Float[np.ndarray, "rows treated_arms"],
    found: dict[str, Estimate],
) -> dict[str, Estimate]:
    """Nothing, if the estimates would be those of one to four people."""
    given, moved = chances.sum(axis=1), (chances != 0).any(axis=1)
    compared = np.append(moved.any(), (chances != 0).any(axis=0))
    for response in study.responses.values():
        seen = rows[response.observed[rows]]
        by_arm = np.bincount(study.arm[seen], minlength=len(study.arms))[compared]
        if is_small(np.append(by_arm, (moved & response.observed[rows]).sum())).any():
            return {}
        if isinstance(response, CensoredResponse) and is_small(response.timed[rows][moved].sum()):
            return {}
    if (given >= 0).all() and is_small(untreated := (given < 1 - 1e-9).sum()):
        shares = np.array([1 - found[TREATED].estimate, found[TREATED].estimate])
        share = float(rounded_shares(shares, np.array([untreated, len(rows)]))[1])
        return found | {TREATED: Estimate(share, share, share)}
    return found
