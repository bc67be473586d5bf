"""The Lagrangian, row by row: ψ² - 2ψ·benefit + σ_β(ψ)·cost, where the cost is λ·harm."""

from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from fwpolicy.frank_wolfe.link import SOFTPLUS, Link
from fwpolicy.frank_wolfe.rows import Rows, matmul

CHUNK = 64  # the most lanes that are written out over the rows at once
_NEWTON_STEPS = 50
_NEWTON_TOLERANCE = 1e-4  # in ψ; the error in the objective is far below its square
_GRID = np.linspace(-1, 1, 129)
_NUDGES = np.outer(0.5 ** np.arange(7, 15), [1, -1]).ravel()  # from half the grid's spacing down


class Lanes(eqx.Module):
    """One problem for each lane: its benefit and its cost are mixes of the same contrasts.

    `betas` is None where all of them are known to be 0.
    """

    benefit_mix: Float[Array, "lanes contrasts"]
    harm_mix: Float[Array, "lanes contrasts"]
    betas: Float[Array, " lanes"] | None
    link: Link = eqx.field(static=True, default=SOFTPLUS)

    def __len__(self) -> int:
        return len(self.benefit_mix)

    def distance(self, other: Self) -> Float[Array, " lanes"]:
        """How far each lane's mixes are from the other's."""
        apart = abs(self.benefit_mix - other.benefit_mix) + abs(self.harm_mix - other.harm_mix)
        return apart.sum(axis=1)

    def take(self, index: Int[Array, " chosen"]) -> Self:
        """The chosen lanes."""
        return jax.tree.map(lambda leaf: leaf[index], self)


class Objective(eqx.Module):
    """Some lanes' problems, written out over the rows."""

    benefit: Float[Array, "lanes n"]
    cost: Float[Array, "lanes n"]
    beta: Float[Array, "#lanes 1"]
    quadratic: bool = eqx.field(static=True)
    link: Link = eqx.field(static=True)

    def __init__(self, lanes: Lanes, rows: Rows) -> None:
        self.benefit = matmul(lanes.benefit_mix, rows.contrasts)
        self.cost = matmul(lanes.harm_mix, rows.contrasts)
        self.quadratic, self.link = lanes.betas is None, lanes.link
        self.beta = (
            jnp.zeros((1, 1), self.cost.dtype) if lanes.betas is None else lanes.betas[:, None]
        )

    def risk(self, psi: Float[Array, "lanes n"]) -> Float[Array, "lanes n"]:
        """Each row's ψ² - 2ψ·benefit."""
        return psi * (psi - 2 * self.benefit)

    def change(self, psi: Float[Array, "lanes n"]) -> Float[Array, "lanes n"]:
        """Each row's term at ψ, less its term at 0."""
        return self.risk(psi) + self.cost * self.link.rise(psi, self.beta)

    def residual(self, psi: Float[Array, "lanes #n"]) -> Float[Array, "lanes n"]:
        """Minus half the derivative in ψ. At β = 0 it is benefit - cost / 4 - ψ."""
        slope = 0.5 if self.quadratic else self.link.slope(psi, self.beta)
        return self.benefit - psi - self.cost * slope / 2

    def curvature(self) -> Float[Array, "lanes 1"] | float:
        """An upper bound on half the second derivative, over every ψ and every row."""
        if self.quadratic:
            return 1.0
        least, most = self.link.curvature(self.beta)
        low, high = (end(self.cost, axis=1, keepdims=True, initial=0) for end in (jnp.min, jnp.max))
        return 1 + jnp.maximum(jnp.maximum(low * least, high * most), 0) / 2

    def row_minimiser(self) -> Float[Array, "lanes n"]:
        """The global minimiser in [-1, 1] of each row's own term, convex or not."""
        return self._by_newton() if self.link == SOFTPLUS else self._by_search()

    def _by_search(self) -> Float[Array, "lanes n"]:
        """For any link: the best point of a grid, then ever smaller steps from it."""

        def attempt(best: tuple[Array, Array], move: Array) -> tuple[tuple[Array, Array], None]:
            psi = jnp.clip(move[0] * best[0] + move[1], -1, 1)
            change = self.change(psi)
            return (jnp.where(change < best[1], psi, best[0]), jnp.minimum(change, best[1])), None

        moves = [*((0, point) for point in _GRID), *((1, nudge) for nudge in _NUDGES)]
        zero = jnp.zeros_like(self.cost)
        return jax.lax.scan(attempt, (zero, zero), jnp.asarray(np.array(moves, zero.dtype)))[0][0]

    def _by_newton(self) -> Float[Array, "lanes n"]:
        """For the default link.

        A term is an even function of ψ minus 2ψ·m, with m the residual at 0, so its minimiser
        has the sign of m. On that side the derivative crosses zero at most once. It is concave
        where the cost is positive and convex where not, so Newton's method converges
        monotonically from 0 in the first case and from the far end in the second.
        """
        side = jnp.where(self.residual(jnp.zeros_like(self.cost)) < 0, -1.0, 1.0)

        def newton(psi: Array) -> tuple[Array, Array]:
            slope = self.link.slope(psi, self.beta)
            bend = 1 + self.cost * self.beta * slope * (1 - slope) / 2
            moved = side * jnp.clip(
                side * (psi + self.residual(psi) / jnp.maximum(bend, 1e-6)), 0, 1
            )
            return moved, jnp.max(jnp.abs(moved - psi)) < _NEWTON_TOLERANCE

        return iterate(
            newton, jnp.where(self.cost < 0, side, jnp.zeros_like(self.cost)), _NEWTON_STEPS
        )


def iterate(step: Callable[[Array], tuple[Array, Array]], start: Array, limit: int) -> Array:
    """Repeat `step`, which returns the next value and whether it is final, up to `limit` times."""
    return jax.lax.while_loop(
        lambda state: (state[0] < limit) & ~state[2],
        lambda state: (state[0] + 1, *step(state[1])),
        (0, start, jnp.array(False)),
    )[1]


def map_lanes(
    function: Callable[[Objective, Float[Array, "chunk atoms"]], PyTree],
    lanes: Lanes,
    rows: Rows,
    coefficients: Float[Array, "lanes atoms"],
) -> Any:
    """Apply `function` to the lanes a chunk at a time, so that lanes × rows is never held."""
    results = jax.lax.map(
        lambda chosen: function(Objective(lanes.take(chosen), rows), coefficients[chosen]),
        _chunks(len(lanes)),
    )
    return jax.tree.map(lambda leaf: _in_order(leaf, len(lanes)), results)


def follow_lanes(
    solve: Callable[[Objective, Float[Array, "chunk atoms"]], Float[Array, "chunk atoms"]],
    lanes: Lanes,
    rows: Rows,
    starts: Float[Array, "lanes atoms"],
    follows: Bool[Array, " lanes"],
) -> Float[Array, "lanes atoms"]:
    """As `map_lanes`, but a lane that `follows` starts from the answer of the lane before it.

    That holds past the first chunk, and where the answer is finite.
    """

    def advance(before: Array, chosen: Array) -> tuple[Array, Array]:
        usable = follows[chosen] & jnp.isfinite(before).all(axis=1)
        start = jnp.where(usable[:, None], before, starts[chosen])
        solved = solve(Objective(lanes.take(chosen), rows), start)
        return solved, solved

    chunks = jnp.asarray(_chunks(len(lanes)))
    if len(chunks) == 1:
        return solve(Objective(lanes, rows), starts)
    return _in_order(jax.lax.scan(advance, starts[chunks[0]], chunks)[1], len(lanes))


def _chunks(count: int) -> Int[np.ndarray, "chunks size"]:
    """Deal the lanes in turn, and repeat the last one to fill up."""
    chunks = -(-count // CHUNK)
    return np.arange(count + -count % chunks).clip(0, count - 1).reshape(-1, chunks).T


def _in_order(by_chunk: Array, count: int) -> Array:
    return by_chunk.swapaxes(0, 1).reshape(-1, *by_chunk.shape[2:])[:count]
