"""The steps after the nuisances. Each is the one that `fit` runs, given JAX's arrays."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from fwpolicy.inference.measure import Estimate, Policies
from fwpolicy.inference.scores import make_scores
from fwpolicy.inference.walk import walk
from fwpolicy.policies.fold_contrasts import contrasts_by_fold
from fwpolicy.policies.fold_sieve import MOST_SIEVE_ROWS
from fwpolicy.policies.rankings import learn_rankings
from fwpolicy.policies.sharp.rays import SharpRays
from fwpolicy.policies.soft.members import SoftMembers
from fwpolicy.policies.soft.sample import Sample
from fwpolicy.problem.criteria import GAIN, Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.runtime.arrays import either
from fwpolicy.study.response import Observations
from fwpolicy.traced.learned import Learned, Rule, Verdict
from fwpolicy.traced.nuisances import ADVERSE, OUTCOME, Prepared

# Among many more, float32 could not tell neighbouring prices from tied ones.
_LADDER_ROWS = 4096


def choose_policy(
    study: Prepared, means: Any, origin: Array, max_harm: Any, valid: Array, confidence: float
) -> Learned:
    """The last policy that the bound on harm allows. `valid` says whether the limit is."""
    problem = Problem({GAIN: Criterion(OUTCOME), ADVERSE: Criterion(ADVERSE)}, {ADVERSE: max_harm})
    by_name = {OUTCOME: means[0], ADVERSE: means[1]}

    def observe(name: str, own: np.ndarray) -> Observations:
        values, bounded = study.responses[int(name == ADVERSE)], name == ADVERSE or study.bounded[0]
        return Observations(values, bounded, study.arm, own, study.propensity, study.weights)

    own_fold = (study.fold == np.arange(means.shape[1])[:, None])[..., None]
    held_out = {name: observe(name, (own * own_fold).sum(axis=0)) for name, own in by_name.items()}
    balanced = {name: replace(seen, basis=study.basis) for name, seen in held_out.items()}
    scores = make_scores(problem.criteria, balanced, clusters=None)
    by_row = study.features, study.fold, study.weights
    rows = study.shuffled[:MOST_SIEVE_ROWS]
    contrasts = contrasts_by_fold(*by_row, by_name, observe, problem, rows=rows, sieve=True)
    rankings = learn_rankings(study.features, contrasts, confidence)

    shrinking = Sample([rankings], study.weights, rows, confidence).shrinking(max_harm[None])
    sharp = SharpRays(rankings, study.weights, problem, sample=rows[:_LADDER_ROWS])
    path = _SoftOrSharp(shrinking.softness_pays(), SoftMembers(shrinking), sharp)
    walked = walk(scores, path.policies, path.positions, problem.maxima, confidence)
    chosen = walked.choose(path.promises_gain)

    table, rule = walked.measures.table[chosen], path.rule(walked.positions[chosen])
    verdict = jnp.select(
        [~valid, study.verdict > 0, ~jnp.isfinite(means).all() | ~jnp.isfinite(table).all()],
        [Verdict.INVALID_INPUT, study.verdict, Verdict.INVALID_PREDICTIONS],
    )
    share = jnp.average(rule.chance(study.features), weights=study.weights)
    gain, harm, share = (
        jnp.where((verdict == Verdict.CERTIFIED) & (chosen > 0), part, 0)
        for part in (table[0] * study.unit, table[1], share)
    )
    return Learned(Estimate(*gain), Estimate(*harm), share, verdict, origin, study.ranks, rule)


class _SoftOrSharp:
    """A trace cannot branch, so both paths are built, and the one that was chosen is read."""

    def __init__(self, is_soft: Array, soft: SoftMembers, sharp: SharpRays) -> None:
        self.is_soft, self.soft, self.sharp = is_soft, soft, sharp
        self.positions = either(is_soft, lambda: soft.positions, lambda: sharp.positions)

    def policies(self, positions: np.ndarray) -> Policies:
        soft, sharp = self.soft.policies(positions), self.sharp.policies(positions)
        return lambda rows: either(self.is_soft, partial(soft, rows), partial(sharp, rows))

    def promises_gain(self, position: float) -> Array:
        soft, sharp = self.soft.promises_gain(position), self.sharp.promises_gain(position)
        return jnp.where(self.is_soft, soft, sharp)

    def rule(self, position: float) -> Rule:
        (soft, shares), sharp = self.soft.scores(position), self.sharp.rule(position)
        scores = either(self.is_soft, lambda: soft, lambda: sharp.contrasts)
        return Rule(self.is_soft, scores, shares, sharp.cut)
