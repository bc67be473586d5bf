"""The default path: soft where that gains enough, and otherwise sharp."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Policies
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.path import PolicyPath, policy_features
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
_DISAGREEMENT = 0.06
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

    Where the folds' soft rules disagree, `repeats` is asked once for the contrasts of other splits.
    """
    encoder, features = policy_features(study, policy_columns)
    first = learn_rankings(features, contrasts, confidence)
    return ChosenPath(_Splits(study, encoder, first, repeats, confidence, seed), problem)


@dataclass(frozen=True)
class _Splits:
    """What does not depend on the limits' values."""

    study: Study
    encoder: Encoder
    first: Rankings
    repeats: Callable[[], Sequence[Contrasts]]
    confidence: float
    seed: int

    @cached_property
    def others(self) -> list[Rankings]:
        features = policy_features(self.study, self.encoder.names)[1]
        return [learn_rankings(features, each, self.confidence) for each in self.repeats()]


class ChosenPath(PolicyPath):
    """Stands for its `chosen` path, and chooses again for other limits."""

    def __init__(self, splits: _Splits, problem: Problem) -> None:
        self.splits, self.study, self.encoder = splits, splits.study, splits.encoder
        self.chosen: PolicyPath = SharpPath(self.study, self.encoder, splits.first, problem)
        if not problem.maxima:
            return
        maxima = np.array(list(problem.maxima.values()))
        mix = self._pooled(splits.first).solve(maxima[None, None]).mix[0, 0]
        rows = PlugIn.sample(self.study, len(maxima))
        first = splits.first.shrunk(mix, rows)
        sharp_will_do = not (
            _stops_early(self._pooled(splits.first), self.chosen, maxima)
            or _softness_pays(self._pooled(first), maxima)
        )
        if sharp_will_do or not self._lots_are_cheap(self._pooled(first)):
            return
        self.chosen = soft = self._soft([first], problem)
        if soft.disagreement(soft.planned) > _DISAGREEMENT and splits.others:
            others = [each.shrunk(mix, rows) for each in splits.others]
            self.chosen = self._soft([first, *others], problem)

    def _pooled(self, rankings: Rankings) -> PlugIn:
        return PlugIn.of(self.study, [rankings], self.splits.confidence).pooled()

    def _soft(self, rankings: list[Rankings], problem: Problem) -> SoftPath:
        confidence, seed = self.splits.confidence, self.splits.seed
        return SoftPath(self.study, self.encoder, rankings, problem, confidence, seed)

    def _lots_are_cheap(self, plug_in: PlugIn) -> bool:
        """People who share a lot are treated together, which adds noise that no bound counts."""
        others = find_ties(self.study, self.encoder).others
        harms = (plug_in.values[0, 1:] ** 2).mean(axis=1) @ plug_in.weights
        variances = (plug_in.margins[0] / ndtri(self.splits.confidence)) ** 2 * self.study.rows
        modelled = plug_in.charged[0, 1:] > 0
        return bool((others * harms <= _SHARED_LOT_NOISE * variances)[modelled].all())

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


def _stops_early(plug_in: PlugIn, sharp: PolicyPath, maxima: np.ndarray) -> bool:
    """A sharp path keeps the limits' prices in one ratio, so a second limit can cut it short."""
    if len(maxima) == 1:
        return False
    chances = sharp.policies(sharp.positions)(plug_in.rows)[0]
    bounds = plug_in.expected(chances.swapaxes(1, 2)[None])[0, :, 1:]
    tested = np.append(True, (bounds <= maxima).all(axis=1).cumprod()[:-1] > 0)
    return bool((bounds[tested].max(axis=0) > _NEARLY_BINDS * maxima).sum() > 1)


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
