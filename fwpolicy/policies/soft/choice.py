"""The default path: soft where that gains enough, and otherwise sharp."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Policies
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.path import PolicyPath, mean_distance, policy_features
from fwpolicy.policies.policy import Rule
from fwpolicy.policies.rankings import Rankings, learn_rankings
from fwpolicy.policies.sharp.path import SharpPath
from fwpolicy.policies.soft.path import SoftPath
from fwpolicy.policies.soft.plug_in import PlugIn
from fwpolicy.policies.soft.ramps import squares
from fwpolicy.policies.soft.ties import find_ties
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_WORTHWHILE = 0.03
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
    rankings = [learn_rankings(features, contrasts, confidence)]
    splits = _Splits(study, encoder, rankings, confidence, seed)
    if problem.maxima and splits.disagree():
        others = [learn_rankings(features, each, confidence) for each in repeats()]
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

    @property
    def plug_in(self) -> PlugIn:
        return PlugIn.of(self.study, self.rankings[:1], self.confidence)

    def shrunk(self, maxima: np.ndarray) -> "_Splits":
        """With as much of the ranking at those limits as the folds agree on."""
        plug_in = self.plug_in.pooled()
        mix = plug_in.solve(maxima[None, None]).mix[0, 0]
        return replace(self, rankings=[each.shrunk(mix, plug_in.rows) for each in self.rankings])

    def disagree(self) -> bool:
        """Judged at a typical budget, so that other limits need no more fitting."""
        maxima = _TYPICAL_BUDGET * self.plug_in.pooled().unconstrained()[0, 0].clip(0)
        members = self.shrunk(maxima).plug_in
        pooled = members.pooled()
        if len(maxima) == 1 and not _softness_pays(pooled, maxima):
            return False
        apart = members.values - pooled.values
        lined_up = members.values - (apart @ members.weights)[..., None]
        ramp = pooled.solve(maxima[None, None])
        chances = np.concatenate([ramp.chances(own[None])[0] for own in lined_up])
        return mean_distance(chances.swapaxes(1, 2), members.weights) > _DISAGREEMENT

    def lots_are_cheap(self) -> bool:
        """People who share a lot are treated together, which adds noise that no bound counts."""
        others, plug_in = find_ties(self.study, self.encoder).others, self.plug_in.pooled()
        harms = (plug_in.values[0, 1:] ** 2).mean(axis=1) @ plug_in.weights
        variances = (plug_in.margins[0] / ndtri(self.confidence)) ** 2 * self.study.rows
        modelled = plug_in.charged[0, 1:] > 0
        return bool((others * harms <= _SHARED_LOT_NOISE * variances)[modelled].all())


def _choose(splits: _Splits, problem: Problem) -> PolicyPath:
    study, encoder = splits.study, splits.encoder
    sharp = SharpPath(study, encoder, splits.rankings[0], problem)
    if not problem.maxima:
        return sharp
    maxima = np.array(list(problem.maxima.values()))
    shrunk = splits.shrunk(maxima)
    pays = _softness_pays(shrunk.plug_in.pooled(), maxima)
    if (pays or _stops_early(splits.plug_in.pooled(), sharp, maxima)) and splits.lots_are_cheap():
        return SoftPath(study, encoder, shrunk.rankings, problem, splits.confidence, splits.seed)
    return sharp


def _softness_pays(plug_in: PlugIn, maxima: np.ndarray) -> bool:
    """Whether the margin that the best soft rule saves is worth enough of its gain.

    It counts twice. Where a ramp is wide the folds' sharp rules disagree, and their optimism
    widens the bound by about as much again.
    """
    ramps = plug_in.solve(maxima[None, None])
    chances = ramps.chances(plug_in.values)
    whole, soft = (part[0, 0] @ plug_in.weights for part in (chances.sum(axis=2), squares(chances)))
    saved = ramps.prices[0, 0] @ plug_in.margins[0] * (np.sqrt(whole) - np.sqrt(soft))
    return bool(0 < _WORTHWHILE * plug_in.expected(chances)[0, 0, 0] < 2 * saved)


def _stops_early(plug_in: PlugIn, sharp: PolicyPath, maxima: np.ndarray) -> bool:
    """A sharp path keeps the limits' prices in one ratio, so a second limit can cut it short."""
    if len(maxima) == 1:
        return False
    chances = sharp.policies(sharp.positions)(plug_in.rows)[0]
    expected = plug_in.expected(chances.swapaxes(1, 2)[None])[0]
    passed = int((expected[:, 1:] <= maxima).all(axis=1).cumprod().sum())
    tested = expected[: passed + 1]
    best = plug_in.expected(plug_in.solve(maxima[None, None]).chances(plug_in.values))[0, 0, 0]
    crowded = (tested[:, 1:].max(axis=0) > _NEARLY_BINDS * maxima).sum() > 1
    return bool(crowded or tested[-1, 0] < (1 - _WORTHWHILE) * best)


class ChosenPath(PolicyPath):
    """Stands for its `chosen` path, and chooses again for other limits."""

    def __init__(self, splits: _Splits, problem: Problem) -> None:
        self.splits, self.study, self.encoder = splits, splits.study, splits.encoder
        self.rankings, self.chosen = splits.rankings[0], _choose(splits, problem)

    def for_problem(self, problem: Problem) -> "ChosenPath":
        return ChosenPath(self.splits, problem)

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
