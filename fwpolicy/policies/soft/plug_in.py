"""What the models expect of a policy's gain and bounds, before any score is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.soft.ramps import ByLimit, Ramps, solve_ramps, squares
from fwpolicy.problem.problem import Problem
from fwpolicy.study.study import Study

_ROWS, _ROWS_FOR_SEVERAL_LIMITS = 1536, 6144
_MARGINS_BELOW = (2.5, 1.0)
_PARTS_OF_LIMIT = (0.3, 0.55, 0.8, 1.0)
_PARTS_OF_REST = (0.08, 0.25, 0.5, 0.75)


@dataclass(frozen=True)
class PlugIn:
    """Each member's benefit and burdens on a sample of `rows`, and the margins of treating all.

    A burden holds the part of the margin that is the same for every row, `charged`. A soft rule
    pays that part by the root of its Q instead.
    """

    rows: Int[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]
    values: Float[np.ndarray, "members criteria treated_arms rows"]
    charged: Float[np.ndarray, "members criteria"]
    margins: Float[np.ndarray, "members limits"]

    @staticmethod
    def of(study: Study, splits: Sequence[Rankings], confidence: float) -> "PlugIn":
        reserves = np.concatenate([split.reserves for split in splits])
        size = _ROWS if reserves.shape[1] == 1 else _ROWS_FOR_SEVERAL_LIMITS
        rows = np.random.default_rng(0).permutation(np.flatnonzero(study.weights))[:size]
        values = np.concatenate([split.values[:, rows] for split in splits]).transpose(0, 2, 3, 1)
        spread = ndtri(confidence) ** 2 * values[:, 1:].var(axis=-1).mean(axis=-1) / study.rows
        return PlugIn(
            rows=rows,
            weights=study.weights[rows] / study.weights[rows].sum(),
            values=np.ascontiguousarray(values),
            charged=np.pad(2 * reserves, ((0, 0), (1, 0))),
            margins=np.sqrt(8 * reserves**2 + spread),
        )

    def pooled(self) -> "PlugIn":
        """With the members' mean as the only member."""
        values, charged, margins = (
            part.mean(axis=0, keepdims=True) for part in (self.values, self.charged, self.margins)
        )
        return replace(self, values=values, charged=charged, margins=margins)

    def after_pooled(self) -> "PlugIn":
        """With the members' mean as one more, in front."""
        pooled, names = self.pooled(), ("values", "charged", "margins")
        joined = {n: np.concatenate([getattr(pooled, n), getattr(self, n)]) for n in names}
        return replace(self, **joined)

    def expected(
        self, chances: Float[np.ndarray, "members policies treated_arms rows"]
    ) -> Float[np.ndarray, "members policies criteria"]:
        """The gain, and each limit's upper bound."""
        totals = np.einsum("mpai,mcai->mpc", chances, self._uncharged() * self.weights)
        roots = np.sqrt(squares(chances) @ self.weights)
        totals[..., 1:] += roots[..., None] * self.margins[:, None]
        return totals

    def solve(self, budgets: ByLimit) -> Ramps:
        """The best ramps within those budgets, as functions of the benefit and the burdens."""
        ramps = solve_ramps(self._uncharged(), self.weights, self.margins, budgets)
        return replace(ramps, offset=ramps.offset - (ramps.mix @ self.charged[..., None])[..., 0])

    def unconstrained(self) -> Float[np.ndarray, "members 1 limits"]:
        """The bounds of the rule that gives each person the arm with most benefit."""
        benefit = self.values[:, :1]
        best = (benefit > 0) & (benefit == benefit.max(axis=2, keepdims=True))
        return self.expected(best / best.sum(axis=2, keepdims=True).clip(1))[..., 1:]

    def knots(self, problem: Problem) -> ByLimit:
        """Budgets that rise through the limits, to those of the unconstrained rule.

        The models may understate a harm, so the budgets start low enough to bind, and go below 0
        for a treatment that can protect.
        """
        maxima, margins = np.array(list(problem.maxima.values())), self.margins[:, None]
        most = self.unconstrained()
        used = np.divide(most, maxima, np.ones_like(most), where=maxima > 0)
        start = maxima * used.max(axis=-1, keepdims=True).clip(0, 1)
        budgets = [_PARTS_OF_LIMIT[0] * start - count * margins for count in _MARGINS_BELOW]
        budgets += [part * start for part in _PARTS_OF_LIMIT]
        budgets += [start + part * (np.maximum(most, 2 * start) - start) for part in _PARTS_OF_REST]
        ample = np.abs(self.values[:, 1:]).max(axis=(2, 3))[:, None] + 2 * margins
        return np.concatenate([*budgets, ample], axis=1).clip(None, ample)

    def _uncharged(self) -> Float[np.ndarray, "members criteria treated_arms rows"]:
        return self.values - self.charged[..., None, None]
