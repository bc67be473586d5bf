"""The path of smooth rules, from treating nobody to the smallest λ."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.policies.expansion import Surfaces
from fwpolicy.policies.smooth.grid import Curve
from fwpolicy.policies.smooth.rule import SmoothRule, chance

_STEPS = 32


@dataclass(frozen=True)
class _Track:
    """A curve by level. With `exact`, a level counts its points and only those are policies.

    Otherwise a level is the share of the curve's length that is behind, and ψ is interpolated.
    The hull is convex, so that stays in it.
    """

    curve: Curve
    exact: bool

    def positions(self, levels: np.ndarray) -> np.ndarray:
        if self.exact:
            return np.floor(levels)
        behind = np.cumsum(self.curve.steps)
        return np.interp(levels * behind[-1], behind, np.arange(len(behind))) * (levels > 0)

    def read(self, totals: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return np.interp(self.positions(levels), np.arange(len(totals)), totals)

    def psi(self, levels: np.ndarray) -> Surfaces:
        away = self.positions(levels)[:, None] - np.arange(len(self.curve.steps))
        return self.curve.surfaces.mixed((1 - np.abs(away)).clip(0))

    def affordable_gain(self, levels: np.ndarray, maximum: float, margin: float) -> float:
        """The most gain that the models expect before they expect the walk to stop."""
        bounds = self.read(self.curve.harms + margin * self.curve.spreads, levels)
        reached = np.maximum.accumulate(bounds) <= maximum
        return float(self.read(self.curve.gains, levels)[reached].max())


class SmoothPath:
    """At each level, every row is judged by the one fold's rule that never saw it.

    Each fold takes the β that its own models favour under the limit. That uses none of the fold's
    outcomes, so there is still one fixed order to walk, and no error rate to split.
    """

    def __init__(
        self,
        curves: list[list[Curve]],
        maxima: np.ndarray,
        *,
        exact: bool,
        features: np.ndarray,
        fold: np.ndarray,
        weights: np.ndarray,
        confidence: float,
    ) -> None:
        self.features, self.fold = features, fold
        self.shares = np.bincount(fold, weights) / weights.sum()
        maximum = float(maxima[0])
        points = np.arange(len(curves[0][0].steps), dtype=np.float64)
        self.all_levels = points if exact else _levels(maximum)
        finer = points if exact else np.union1d(self.all_levels, np.linspace(0, 1, 16 * _STEPS + 1))
        margin = ndtri(confidence) * np.linalg.norm(weights) / weights.sum()
        self.tracks = [
            max(
                (_Track(curve, exact) for curve in own),
                key=lambda track: track.affordable_gain(finer, maximum, margin),
            )
            for own in curves
        ]

    @property
    def levels(self) -> np.ndarray:
        """Up to the most expected gain: a smaller λ can also treat more of those who lose by it.

        The walk certifies every policy that it passes, so ending it early is always safe.
        """
        return self.all_levels[: np.argmax(self._expected(self.all_levels)[0]) + 1]

    def policies(self, levels: np.ndarray) -> Policies:
        by_fold = [(track.psi(levels), track.curve.beta) for track in self.tracks]

        def at(rows: np.ndarray) -> tuple[Chances, None]:
            chances = np.empty((len(rows), len(levels), 1))
            for j, (psi, beta) in enumerate(by_fold):
                own = self.fold[rows] == j
                chances[own] = chance(psi(self.features[rows[own]]), beta)
            return chances.transpose(1, 0, 2), None

        return at

    def rule(self, level: float) -> SmoothRule:
        at = np.array([level])
        return SmoothRule(
            tuple(track.psi(at) for track in self.tracks),
            self.shares,
            np.array([track.curve.beta for track in self.tracks]),
            np.concatenate([track.read(track.curve.lambdas, at) for track in self.tracks]),
        )

    def promises_gain(self, level: float) -> bool:
        return bool(self._expected(np.array([level]))[0, 0] > 0)

    def prices(self, level: float) -> Float[np.ndarray, " 1"]:
        """The gain that one more unit of harm would buy over the next step, by the models."""
        ahead = self.all_levels[self.all_levels > level][:1]
        gain, harm = np.diff(self._expected(np.append(level, ahead))).sum(axis=1)
        return np.array([max(gain, 0) / harm if harm > 0 else 0.0])

    def _expected(self, levels: np.ndarray) -> Float[np.ndarray, "2 levels"]:
        """The mixture's plug-in gain and harm."""
        each = [[t.read(t.curve.gains, levels), t.read(t.curve.harms, levels)] for t in self.tracks]
        return np.tensordot(self.shares, each, 1)


def _levels(maximum: float) -> np.ndarray:
    """Even steps, and before them steps that shrink until they are well under the limit."""
    shrinking = 0.25 ** np.arange(1, 1 + np.ceil(-np.log(max(maximum, 1e-12)) / np.log(4)))
    return np.union1d(shrinking / _STEPS, np.linspace(0, 1, _STEPS + 1))
