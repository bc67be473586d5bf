"""Move the inverse-propensity weights as little as possible, until they balance a basis.

A policy's weights in an arm should give each column the total that it has among the people to whom
the policy gives that arm. The linear system is the same for every policy. The new weights read no
response, so the variance of the weighted residuals follows from them as it did from the old ones.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.runtime.arrays import Rows, chunks, invert, namespace, needed, put, put_where

MOST_UNBALANCED = 0.05
"""The most that `out_of_reach` may add up to under a certificate."""
_BORROWING = 0.02
_CHUNK = 65_536

Loading = Float[np.ndarray, "policies rows treated_arms"]
Totals = Float[np.ndarray, "arms columns policies criteria"]


def gram(
    basis: Float[np.ndarray, "rows columns"], weights: Float[np.ndarray, " rows"]
) -> Float[np.ndarray, "columns columns"]:
    xp = namespace(basis, weights)
    total = xp.zeros((basis.shape[1],) * 2)
    for chunk in chunks(weights, _CHUNK):
        rows = needed(weights[chunk])
        scaled = basis[chunk][rows] * xp.sqrt(weights[chunk][rows, None])
        total += scaled.T @ scaled
    return total


def out_of_reach(
    basis: Float[np.ndarray, "rows columns"], weights: np.ndarray, shortfall: np.ndarray
) -> Float[np.ndarray, " columns"]:
    """The squared imbalance that an arm's own rows cannot remove, in each whitened column.

    For the levels of a category it adds up to the share of rows in levels that lack the arm. Both
    the arm's `weights` and each row's `shortfall` of weight are shares of the whole study.
    """
    system = gram(basis, weights) / _BORROWING + np.eye(basis.shape[1])
    return (invert(system) @ (shortfall.astype(basis.dtype) @ basis)) ** 2


def solver(
    basis: Float[np.ndarray, "rows columns"], weights: Float[np.ndarray, "rows arms"], size: float
) -> Float[np.ndarray, "arms columns arms columns"]:
    """The inverse of the system that turns imbalances into moves, in a study of this `size`.

    What a column does in all arms alike is balanced exactly. A slight penalty on the differences
    between arms lets a level that lacks an arm borrow from the others.
    """
    arms, columns = weights.shape[1], basis.shape[1]
    penalty = _BORROWING * (np.eye(arms) - 1 / arms) + _BORROWING**2 / 4 * np.eye(arms)
    unmoved = np.kron(penalty, np.eye(columns)).reshape(arms, columns, arms, columns)
    system = namespace(basis, weights).asarray(unmoved)
    for arm in range(arms):
        own = np.s_[arm, :, arm]
        system = put(system, own, system[own] + gram(basis, weights[:, arm] / size))
    inverse = invert(system.reshape(arms * columns, -1)) / size
    return inverse.reshape(system.shape)


@dataclass(frozen=True)
class Balance:
    """What one response needs to balance the weights of any policy."""

    response: str
    basis: Float[np.ndarray, "rows columns"]
    solver: Float[np.ndarray, "arms columns arms columns"]
    arm: Int[np.ndarray, " rows"]
    shortfall: Float[np.ndarray, "rows arms"]
    """The weight that a row stands for in each arm, less the weight that it carries there."""
    residuals: Float[np.ndarray, "rows #criteria #sides"]
    variances: Float[np.ndarray, " rows"]
    """What the models expect of the squared `residuals`, which carry the unbalanced weights."""
    criteria: Int[np.ndarray, " criteria"]
    """The positions, among the scores, of the criteria that read this response."""
    slopes: Float[np.ndarray, "rows treated_arms criteria 2"]
    """Their derivatives in the control's mean and in the treated arm's."""

    def imbalance(self, rows: Rows, loading: Loading) -> Totals:
        by_arm = self._by_arm(rows, loading)
        short = by_arm.reshape(*by_arm.shape[:2], -1) * self.shortfall[rows].T[..., None]
        totals = self.basis[rows].T.astype(short.dtype) @ short
        return totals.reshape(*totals.shape[:2], *by_arm.shape[2:])

    def moves(self, imbalance: Totals) -> Totals:
        return namespace(imbalance).tensordot(self.solver, imbalance, 2)

    def apply(
        self, rows: Rows, loading: Loading, weights: np.ndarray, moves: Totals
    ) -> tuple[
        Float[np.ndarray, "rows policies criteria #sides"], Float[np.ndarray, "2 policies criteria"]
    ]:
        """What the moves add to each row's score, and the expected variance before and after."""
        xp, arm, basis = namespace(loading), self.arm[rows], self.basis[rows]
        by_arm = self._by_arm(rows, loading)
        before, moved = xp.empty_like(by_arm[0]), xp.empty_like(by_arm[0])
        for own, (counts, move) in enumerate(zip(by_arm, moves, strict=True)):
            before = put_where(before, arm == own, counts.__getitem__)
            moved = put_where(moved, arm == own, partial(_moved, basis, move))
        moved *= weights[:, None, None]
        variances = [xp.tensordot(self.variances[rows], w**2, 1) for w in (before, before + moved)]
        return moved[..., None] * self.residuals[rows, None], xp.stack(variances)

    def _by_arm(
        self, rows: Rows, loading: Loading
    ) -> Float[np.ndarray, "arms rows policies criteria"]:
        """How much each arm's mean at each row counts."""
        each = loading.transpose(2, 1, 0)[..., None]
        slopes = self.slopes[rows].transpose(3, 1, 0, 2)[:, :, :, None]
        control = (each * slopes[0]).sum(axis=0, keepdims=True)
        return namespace(loading).concatenate([control, each * slopes[1]])


def _moved(basis: np.ndarray, move: np.ndarray, rows: Rows) -> np.ndarray:
    return namespace(move).tensordot(basis[rows], move, 1)
