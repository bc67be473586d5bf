"""What the models expect of a policy's gain and bounds, before any score is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from fwpolicy.policies.rankings import Rankings
from fwpolicy.policies.soft.ramps import ByLimit, Ramps, solve_ramps, squares
from fwpolicy.runtime.arrays import divide, namespace

_MARGINS_BELOW = (2.5, 1.0)
_PARTS_OF_LIMIT = (0.3, 0.55, 0.8, 1.0)
_PARTS_OF_REST = (0.08, 0.25, 0.5, 0.75)
_NEARLY = 0.97


@dataclass(frozen=True)
class PlugIn:
    """Each member's benefit and burdens on a sample of rows, and the margins of treating all.

    A burden holds the part of the margin that is the same for every row, `charged`. A soft rule
    pays that part by the root of its Q instead.
    """

    weights: Float[np.ndarray, " rows"]
    values: Float[np.ndarray, "members criteria treated_arms rows"]
    charged: Float[np.ndarray, "members criteria"]
    margins: Float[np.ndarray, "members limits"]

    @staticmethod
    def of(
        splits: Sequence[Rankings], weights: np.ndarray, size: int, confidence: float
    ) -> "PlugIn":
        """From the rankings and weights at the sample, in a study of `size` rows."""
        xp = namespace(weights)
        reserves = xp.concatenate([split.reserves for split in splits])
        values = xp.concatenate([split.values for split in splits]).transpose(0, 2, 3, 1).copy()
        spread = float(ndtri(confidence)) ** 2 * values[:, 1:].var(axis=-1).mean(axis=-1) / size
        return PlugIn(
            weights=weights / weights.sum(),
            values=values,
            charged=xp.pad(2 * reserves, ((0, 0), (1, 0))),
            margins=xp.sqrt(8 * reserves**2 + spread),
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
        xp = namespace(self.values)
        joined = {n: xp.concatenate([getattr(pooled, n), getattr(self, n)]) for n in names}
        return replace(self, **joined)

    def expected(
        self, chances: Float[np.ndarray, "members policies treated_arms rows"]
    ) -> Float[np.ndarray, "members policies criteria"]:
        """The gain, and each limit's upper bound."""
        xp = namespace(self.values)
        totals = xp.einsum("mpai,mcai->mpc", chances, self._uncharged() * self.weights)
        roots = xp.sqrt(squares(chances) @ self.weights)
        return totals + roots[..., None] * xp.pad(self.margins, ((0, 0), (1, 0)))[:, None]

    def solve(self, budgets: ByLimit) -> Ramps:
        """The best ramps within those budgets, as functions of the benefit and the burdens."""
        ramps = solve_ramps(self._uncharged(), self.weights, self.margins, budgets)
        return replace(ramps, offset=ramps.offset - (ramps.mix @ self.charged[..., None])[..., 0])

    def unconstrained(self) -> Float[np.ndarray, "members 1 limits"]:
        """The bounds of the rule that gives each person the arm with most benefit."""
        benefit = self.values[:, :1]
        best = (benefit > 0) & (benefit == benefit.max(axis=2, keepdims=True))
        return self.expected(best / best.sum(axis=2, keepdims=True).clip(1))[..., 1:]

    def knots(self, maxima: Float[np.ndarray, " limits"]) -> ByLimit:
        """Budgets that rise through the limits, to those of the unconstrained rule.

        The models may understate a harm, so the budgets start low enough to bind, and go below 0
        for a treatment that can protect. They may overstate it too, so a known cost waits just
        under its limit while the harm's budget rises.
        """
        xp, margins = namespace(self.values), self.margins[:, None]
        most = self.unconstrained()
        used = divide(most, maxima, 1)
        start = maxima * used.max(axis=-1, keepdims=True).clip(0, 1)
        budgets = [_PARTS_OF_LIMIT[0] * start - count * margins for count in _MARGINS_BELOW]
        budgets += [part * start for part in _PARTS_OF_LIMIT]
        budgets += [start + part * (xp.maximum(most, 2 * start) - start) for part in _PARTS_OF_REST]
        known = self.charged[:, None, 1:] == 0
        waiting = xp.where(known & ~known.all(axis=-1, keepdims=True), _NEARLY * maxima, np.inf)
        budgets[:-1] = [xp.minimum(budget, waiting) for budget in budgets[:-1]]
        ample = abs(self.values[:, 1:]).max(axis=(2, 3))[:, None] + 2 * margins
        return xp.concatenate([*budgets, ample], axis=1).clip(None, ample)

    def _uncharged(self) -> Float[np.ndarray, "members criteria treated_arms rows"]:
        return self.values - self.charged[..., None, None]
