"""The chances with the most gain whose harms, each with its margin, are within their budgets.

A margin grows as the root of Q = E[π²], so a chance costs less of it than a fixed group of the same
size. With prices λ on the limits and k on Q, the best chance is a ramp in ψ = benefit − λ·burden:
clip(ψ/2k, 0, 1). With several arms, Q = E[(Σπ)² + Σπ²]/2 and the ramp is a projection on the
simplex. Every shape here is fixed. NumPy skips the steps of knots that have settled.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.prices import CEILING
from fwpolicy.policies.rules.ramp import ramp
from fwpolicy.runtime.arrays import chunks, floored, namespace, needed, put, repeat, surely

_STEEPEST = 0.002
_TANGENTS, _NEWTON_STEPS = 3, 8
_SETTLED = 1e-8
_CELLS = 65_536  # members × knots × arms × rows at once, which stays in the processor's cache

Lanes = Float[np.ndarray, "members knots"]
ByLimit = Float[np.ndarray, "members knots limits"]
State = tuple[np.ndarray, ...]
"""The damping and the prices, then what `_Dual._at` gives there."""


def squares(chances: Float[np.ndarray, "... treated_arms rows"]) -> np.ndarray:
    """Each row's part of Q."""
    return (chances.sum(axis=-2) ** 2 + (chances**2).sum(axis=-2)) / 2


@dataclass(frozen=True)
class Ramps:
    """The ramp's scores are `mix` of the benefit and the burdens, plus `offset`."""

    mix: Float[np.ndarray, "members knots criteria"]
    offset: Lanes
    prices: ByLimit

    def chances(
        self, values: Float[np.ndarray, "members criteria treated_arms rows"]
    ) -> Float[np.ndarray, "members knots treated_arms rows"]:
        scores = (
            self.mix @ values.reshape(*values.shape[:2], values[0, 0].size) + self.offset[..., None]
        )
        return ramp(scores.reshape(*self.offset.shape, *values.shape[2:]))


def solve_ramps(
    values: Float[np.ndarray, "members criteria treated_arms rows"],
    weights: Float[np.ndarray, " rows"],
    margins: Float[np.ndarray, "members limits"],
    budgets: ByLimit,
) -> Ramps:
    """`values` are the benefit and each harm, and `margins` those of treating everyone.

    The root of Q is replaced by its tangent a few times over. Each time, damped Newton steps
    minimise the dual. A budget that nothing meets gets the safest chances.
    """
    xp, weights = namespace(values), weights / weights.sum()
    at_once = max(_CELLS // (budgets.shape[1] * values[0, 0].size), 1)
    found = [_solve(values[m], weights, margins[m], budgets[m]) for m in chunks(values, at_once)]
    return Ramps(*map(xp.concatenate, zip(*found, strict=True)))


def _solve(
    values: np.ndarray, weights: np.ndarray, margins: np.ndarray, budgets: ByLimit
) -> tuple[np.ndarray, Lanes, ByLimit]:
    xp = namespace(values)
    sizes = xp.sqrt((values**2).mean(axis=2) @ weights) + xp.pad(margins, ((0, 0), (1, 0)))
    sizes = xp.where(sizes > 0, sizes, 1)
    budgets = budgets / sizes[:, None, 1:]
    scaled = values / sizes[..., None, None], weights, (margins / sizes[:, 1:])[:, None], budgets
    dual = _Dual(*scaled)

    def tangent(state: tuple[ByLimit, Lanes, Lanes]) -> tuple[ByLimit, Lanes, Lanes]:
        prices, _, root = state
        prices, reached = dual.minimise(prices, root)
        return prices, root, xp.sqrt(reached).clip(root / 3)

    root = budgets.min(axis=-1).clip(0.01, 1)
    start = xp.full_like(budgets, 0.5 / budgets.shape[-1]), root, root
    prices, root, _ = repeat(_TANGENTS, tangent, start)
    found = dual.ramps(prices, root)
    in_own_units = prices * sizes[:, None, :1] / sizes[:, None, 1:]
    return found.mix / sizes[:, None], found.offset, in_own_units


@dataclass(frozen=True)
class _Dual:
    values: Float[np.ndarray, "members criteria treated_arms rows"]
    weights: Float[np.ndarray, " rows"]
    margins: Float[np.ndarray, "members 1 limits"]
    budgets: ByLimit

    def ramps(self, prices: ByLimit, root: Lanes) -> Ramps:
        slope = (prices * self.margins).sum(axis=-1) / (2 * root) + _STEEPEST
        xp = namespace(slope)
        mix = xp.concatenate([xp.ones_like(slope)[..., None], -prices], axis=-1) / slope[..., None]
        return Ramps(mix, -xp.ones_like(slope), prices)

    def minimise(self, prices: ByLimit, root: Lanes) -> tuple[ByLimit, Lanes]:
        """The prices, and the Q of their chances."""

        def step(state: State) -> State:
            _, prices, _, slack, *_ = state
            can_move = ((prices > 0) & (slack > _SETTLED)) | (
                (prices < CEILING) & (slack < -_SETTLED)
            )
            if surely(~can_move.any()):
                return state
            knots = np.s_[:, needed(can_move.any(axis=(0, 2)))]
            own = replace(self, budgets=self.budgets[knots])
            moved = own._newton(tuple(part[knots] for part in state), root[knots])
            return tuple(put(old, knots, new) for old, new in zip(state, moved, strict=True))

        start = namespace(root).full_like(root, 0.05), prices, *self._at(prices, root)
        end = repeat(_NEWTON_STEPS, step, start)
        return end[1], end[-1]

    def _newton(self, state: State, root: Lanes) -> State:
        damping, prices, value, slack, curvature, _ = state
        xp, limits, free = namespace(prices), prices.shape[-1], (prices > 0) | (slack < 0)
        ridge = damping * xp.linalg.norm(slack * free, axis=-1) + 1e-9
        system = curvature * free[..., None] * free[..., None, :]
        system += np.eye(limits) * ridge[..., None, None]
        right = (slack * free)[..., None]
        step = (right / system if limits == 1 else xp.linalg.solve(system, right))[..., 0]
        reach = (prices.sum(axis=-1) + 0.5) / floored(xp.linalg.norm(step, axis=-1))
        trial = (prices - step * reach.clip(None, 1)[..., None]).clip(0, CEILING)
        reached = [trial, *self._at(trial, root)]
        better = reached[1] <= value
        moved = xp.linalg.norm(trial - prices, axis=-1).clip(1e-12)
        damping = xp.where(better, damping / 2, xp.maximum(damping * 2, 3 / moved))
        pairs = zip(reached, state[1:], strict=True)
        return damping, *(xp.where(better.T, new.T, old.T).T for new, old in pairs)

    def _at(self, prices: ByLimit, root: Lanes) -> tuple[np.ndarray, ...]:
        """The dual's value, gradient and Hessian, and Q."""
        xp, ramps = namespace(prices), self.ramps(prices, root)
        chances, slope = ramps.chances(self.values), 1 / ramps.mix[..., 0]
        weighted = (self.values * self.weights).reshape(*self.values.shape[:2], -1)
        totals = chances.reshape(*root.shape, -1) @ weighted.swapaxes(1, 2)
        q, rate = squares(chances) @ self.weights, self.margins / (2 * root[..., None])
        slack = self.budgets - totals[..., 1:] - rate * (q + root**2)[..., None]
        value = totals[..., 0] - _STEEPEST * q + (prices * slack).sum(axis=-1)

        treated, given = chances.sum(axis=-2, keepdims=True), chances > 0
        costs = self.values[:, None, 1:] + rate[..., None, None] * (treated + chances)[:, :, None]
        costs *= (given * xp.sqrt(self.weights))[:, :, None]
        choices = given.sum(axis=-2, keepdims=True) + (treated < 1 - 1e-9)
        flat, pooled = costs.reshape(*prices.shape, -1), costs.sum(axis=-2) / xp.sqrt(choices)
        curvature = flat @ flat.swapaxes(2, 3) - pooled @ pooled.swapaxes(2, 3)
        return value, slack, curvature / slope[..., None, None], q
