"""The path of smooth rules, from treating nobody to the smallest λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.inference.measure import Chances, Policies
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.contrasts import Contrasts
from fwpolicy.policies.design import MOST_ROWS
from fwpolicy.policies.path import PolicyPath, policy_features
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.smooth import SmoothRule, chance
from fwpolicy.policies.rules.support import Support, where_supported
from fwpolicy.policies.smooth.grid import Curve, outcome_spans, read_grid, solve_grid
from fwpolicy.policies.smooth.targeting import Targeting
from fwpolicy.policies.support import find_support, within
from fwpolicy.problem.problem import Problem
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.study import Study

_STEPS = 32


@dataclass(frozen=True)
class _Track:
    """A curve by position. With `exact`, a position counts its points and only those are policies.

    Otherwise a position is the share of the curve's length that is behind, and ψ is interpolated.
    The hull is convex, so that stays in it.
    """

    curve: Curve
    exact: bool

    def points(self, positions: np.ndarray) -> np.ndarray:
        if self.exact:
            return np.floor(positions)
        behind = np.cumsum(self.curve.steps)
        return np.interp(positions * behind[-1], behind, np.arange(len(behind))) * (positions > 0)

    def read(self, totals: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return np.interp(self.points(positions), np.arange(len(totals)), totals)

    def psi(self, positions: np.ndarray) -> AtomExpansion:
        away = self.points(positions)[:, None] - np.arange(len(self.curve.steps))
        return self.curve.psi.mixed((1 - np.abs(away)).clip(0))

    def affordable_gain(self, positions: np.ndarray, maximum: float, margin: float) -> float:
        """The most gain that the models expect before they expect the walk to stop."""
        bounds = self.read(self.curve.harms + margin * self.curve.spreads, positions)
        reached = np.maximum.accumulate(bounds) <= maximum
        return float(self.read(self.curve.gains, positions)[reached].max())


@dataclass(frozen=True)
class _Solved:
    """What does not depend on the limit. With `exact`, only the curves' own points are policies."""

    study: Study
    encoder: Encoder
    features: np.ndarray
    fold: np.ndarray
    curves: list[list[Curve]]
    exact: bool
    confidence: float
    support: Support | None


def smooth_path(
    study: Study,
    contrasts: Contrasts,
    problem: Problem,
    *,
    lambdas: Any = None,
    betas: Any = None,
    targeting: Nuisances | None = None,
    policy_columns: Any = None,
    confidence: float = 0.95,
) -> "SmoothPath":
    """Minimise each fold's Lagrangian by Frank-Wolfe, over a grid of λ and β as in `fit`.

    With the nuisances as `targeting`, each grid point corrects the plug-in `contrasts` for itself.
    """
    lambdas, betas = read_grid(study, problem, lambdas, betas)
    encoder, features = policy_features(study, policy_columns)
    if support := find_support(features, contrasts):
        contrasts = within(contrasts, support(features))
    rows = contrasts.rows[:MOST_ROWS]
    targeted = None if targeting is None else Targeting(study, targeting, problem.priced, rows)
    spans = outcome_spans(study, contrasts)
    curves = solve_grid(features, contrasts, spans, lambdas, betas, targeted)
    exact = lambdas is not None
    solved = _Solved(study, encoder, features, contrasts.fold, curves, exact, confidence, support)
    return SmoothPath(solved, problem)


class SmoothPath(PolicyPath):
    """At each position, every row is judged by the one fold's rule that never saw it.

    Each fold takes the β that its own models favour under the limit. That uses none of the fold's
    outcomes, so there is still one fixed order to walk, and no error rate to split.
    """

    def __init__(self, solved: _Solved, problem: Problem) -> None:
        self.study, self.encoder, self.solved = solved.study, solved.encoder, solved
        curves, exact, weights = solved.curves, solved.exact, solved.study.weights
        self.shares = np.bincount(solved.fold, weights) / weights.sum()
        self.limits = len(problem.maxima)
        maximum = max(problem.maxima.values(), default=1.0)
        points = np.arange(len(curves[0][0].steps), dtype=np.float64)
        self.all_positions = points if exact else _positions(maximum)
        finer = (
            points if exact else np.union1d(self.all_positions, np.linspace(0, 1, 16 * _STEPS + 1))
        )
        margin = ndtri(solved.confidence) * np.linalg.norm(weights) / weights.sum()
        self.tracks = [
            max(
                (_Track(curve, exact) for curve in own),
                key=lambda track: track.affordable_gain(finer, maximum, margin),
            )
            for own in curves
        ]

    def for_problem(self, problem: Problem) -> "SmoothPath":
        return SmoothPath(self.solved, problem)

    @property
    def positions(self) -> np.ndarray:
        """Up to the most expected gain: a smaller λ can also treat more of those who lose by it.

        The walk certifies every policy that it passes, so ending it early is always safe.
        """
        return self.all_positions[: np.argmax(self._expected(self.all_positions)[0]) + 1]

    def policies(self, positions: np.ndarray) -> Policies:
        by_fold = [(track.psi(positions), track.curve.beta) for track in self.tracks]

        def at(rows: np.ndarray) -> tuple[Chances, None]:
            chances = np.empty((len(rows), len(positions), 1))
            for j, (psi, beta) in enumerate(by_fold):
                own = self.solved.fold[rows] == j
                chances[own] = chance(psi(self.solved.features[rows[own]]), beta)
            chances = where_supported(self.solved.support, self.solved.features[rows], chances, 0)
            return chances.transpose(1, 0, 2), None

        return at

    def rule(self, position: float) -> SmoothRule:
        at = np.array([position])
        return SmoothRule(
            tuple(track.psi(at) for track in self.tracks),
            self.shares,
            np.array([track.curve.beta for track in self.tracks]),
            np.concatenate([track.read(track.curve.lambdas, at) for track in self.tracks]),
            self.solved.support,
        )

    def promises_gain(self, position: float) -> bool:
        return bool(self._expected(np.array([position]))[0, 0] > 0)

    def prices(self, position: float) -> Float[np.ndarray, " limits"]:
        """The gain that one more unit of harm would buy over the next step, by the models."""
        ahead = self.all_positions[self.all_positions > position][:1]
        gain, harm = np.diff(self._expected(np.append(position, ahead))).sum(axis=1)
        return np.full(self.limits, max(gain, 0) / harm if harm > 0 else 0.0)

    def _expected(self, positions: np.ndarray) -> Float[np.ndarray, "2 positions"]:
        """The mixture's plug-in gain and harm."""
        each = [
            [t.read(t.curve.gains, positions), t.read(t.curve.harms, positions)]
            for t in self.tracks
        ]
        return np.tensordot(self.shares, each, 1)


def _positions(maximum: float) -> np.ndarray:
    """Even steps, and before them steps that shrink until they are well under the limit."""
    shrinking = 0.25 ** np.arange(1, 1 + np.ceil(-np.log(max(maximum, 1e-12)) / np.log(4)))
    return np.union1d(shrinking / _STEPS, np.linspace(0, 1, _STEPS + 1))
