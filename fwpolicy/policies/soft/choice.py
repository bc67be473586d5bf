"""The default path: soft where that gains enough, and otherwise sharp."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Policies
from fwpolicy.policies.fold_contrasts import Contrasts
from fwpolicy.policies.optimism import mean_distance
from fwpolicy.policies.path import PolicyPath, policy_features
from fwpolicy.policies.policy import Rule
from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.sharp.path import SharpPath
from fwpolicy.policies.soft.path import SoftPath
from fwpolicy.policies.soft.sample import WORTHWHILE, Sample
from fwpolicy.policies.soft.ties import Ties, find_ties
from fwpolicy.policies.support import rank_within_support
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_NEARLY_BINDS = 0.8
_TYPICAL_BUDGET, _DISAGREEMENT = 0.4, 0.06
_SHARED_LOT_NOISE = 0.1


def soft_path(
    study: Study,
    contrasts: Contrasts,
    problem: Problem,
    *,
    repeats: Callable[[], Sequence[Contrasts]] = tuple,
    policy_columns: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> "ChosenPath":
    """Soft rules if the models expect them to gain 3% more than sharp ones, and sharp ones if not.

    Where the folds' soft rules disagree, `repeats` is asked for the contrasts of other splits.
    """
    encoder, features = policy_features(study, policy_columns)
    rank = partial(rank_within_support, encoder, features, confidence=confidence)
    rankings = [rank(contrasts)]
    splits = _Splits(study, encoder, rankings, confidence, seed)
    if problem.maxima and splits.disagree():
        others = [rank(each, first=rankings[0]) for each in repeats()]
        splits = replace(splits, rankings=rankings + others)
    return ChosenPath(splits, problem)


@dataclass(frozen=True)
class _Splits:
    """What does not depend on the limits' values. The first split makes every choice."""

    study: Study
    encoder: Encoder
    rankings: list[Rankings]
    confidence: float
    seed: int

    @cached_property
    def sample(self) -> Sample:
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(self.study.weights))
        return Sample(self.rankings, self.study.weights, shuffled, self.confidence)

    @cached_property
    def ties(self) -> Ties:
        return find_ties(self.study, self.encoder)

    def disagree(self) -> bool:
        """Judged at a typical budget, so that other limits need no more fitting."""
        maxima = _TYPICAL_BUDGET * self.sample.pooled.unconstrained()[0, 0].clip(0)
        shrinking = self.sample.shrinking(maxima)
        if len(maxima) == 1 and not shrinking.softness_pays():
            return False
        members, pooled = shrinking.members, shrinking.members.pooled()
        apart = members.values - pooled.values
        lined_up = members.values - (apart @ members.weights)[..., None]
        ramp = pooled.solve(maxima[None, None])
        chances = np.concatenate([ramp.chances(own[None])[0] for own in lined_up])
        return mean_distance(chances.swapaxes(1, 2), members.weights) > _DISAGREEMENT

    def lots_are_cheap(self) -> bool:
        """People who share a lot are treated together, which adds noise that no bound counts."""
        others, plug_in = self.ties.others, self.sample.pooled
        harms = (plug_in.values[0, 1:] ** 2).mean(axis=1) @ plug_in.weights
        variances = (plug_in.margins[0] / ndtri(self.confidence)) ** 2 * self.study.rows
        modelled = plug_in.charged[0, 1:] > 0
        return bool((others * harms <= _SHARED_LOT_NOISE * variances)[modelled].all())


def _choose(splits: _Splits, problem: Problem) -> PolicyPath:
    study, encoder = splits.study, splits.encoder
    sharp = cache(partial(SharpPath, study, encoder, splits.rankings[0], problem))
    if not problem.maxima:
        return sharp()
    maxima = np.array(list(problem.maxima.values()))
    shrinking = splits.sample.shrinking(maxima)
    wanted = shrinking.softness_pays() or (
        len(maxima) > 1 and _stops_early(splits.sample, sharp(), maxima)
    )
    if wanted and splits.lots_are_cheap():
        return SoftPath(study, encoder, shrinking, splits.ties, splits.seed)
    return sharp()


def _stops_early(sample: Sample, sharp: PolicyPath, maxima: np.ndarray) -> bool:
    """A sharp path keeps the limits' prices in one ratio, so a second limit can cut it short."""
    plug_in = sample.pooled
    chances = sharp.policies(sharp.positions)(sample.rows)[0]
    expected = plug_in.expected(chances.swapaxes(1, 2)[None])[0]
    passed = int((expected[:, 1:] <= maxima).all(axis=1).cumprod().sum())
    tested = expected[: passed + 1]
    best = plug_in.expected(plug_in.solve(maxima[None, None]).chances(plug_in.values))[0, 0, 0]
    crowded = (tested[:, 1:].max(axis=0) > _NEARLY_BINDS * maxima).sum() > 1
    return bool(crowded or tested[-1, 0] < (1 - WORTHWHILE) * best)


class ChosenPath(PolicyPath):
    """Stands for its `chosen` path, and chooses again for other limits."""

    def __init__(self, splits: _Splits, problem: Problem) -> None:
        self.splits, self.study, self.encoder = splits, splits.study, splits.encoder
        self.rankings, self.chosen = splits.rankings[0], _choose(splits, problem)

    def for_problem(self, problem: Problem) -> "ChosenPath":
        return ChosenPath(self.splits, problem)

    @property
    def contrasts(self) -> list[Contrasts]:
        return [each.contrasts for each in self.splits.rankings if each.contrasts]

    @property
    def positions(self) -> np.ndarray:
        return self.chosen.positions

    def policies(self, positions: np.ndarray) -> Policies:
        return self.chosen.policies(positions)

    def rule(self, position: float) -> Rule:
        return self.chosen.rule(position)

    def promises_gain(self, position: float) -> bool:
        return self.chosen.promises_gain(position)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        return self.chosen.prices(position)

    def disagreement(self, position: float) -> float | None:
        return self.chosen.disagreement(position)
