"""Estimate every criterion, with bounds, for many policies at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import chdtri

from fwpolicy.inference.balancing import Totals
from fwpolicy.inference.bounds import margin
from fwpolicy.inference.scores import Scores
from fwpolicy.runtime.arrays import (
    Rows,
    add_at,
    divide,
    floored,
    in_jax,
    namespace,
    perhaps,
    put,
    threaded_rows,
)
from fwpolicy.runtime.threads import map_in_threads

_CHUNK, _AT_ONCE = 2048, 64
_LEAST_SIZE = 1e-12

Chances = Float[np.ndarray, "policies rows treated_arms"]
Policies = Callable[[Any], tuple[Chances, Chances | None]]
"""From row numbers (a slice in JAX) to each policy's chances of the arms, and its optimism.

A policy that was learned from these rows looks too good on them. Its optimism weights the centred
scores so as to take that back out; it is None for a policy that never saw them.
"""


@dataclass(frozen=True)
class Estimate:
    """An estimate with a lower and an upper bound, each one-sided at the stated confidence."""

    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Measures:
    names: tuple[str, ...]
    table: Float[np.ndarray, "policies criteria 3"]
    """Estimate, lower bound and upper bound."""

    def column(self, name: str) -> Float[np.ndarray, "policies 3"]:
        return self.table[:, self.names.index(name)]

    def at(self, policy: int, name: str, unit: float = 1.0) -> Estimate:
        return Estimate(*(self.column(name)[policy] * unit).tolist())


def measure(scores: Scores, policies: Policies, confidence: float) -> Measures:
    """Chances may be differences between two policies' chances, which gives a paired comparison."""
    if not 0.5 < confidence < 1:
        raise ValueError(f"confidence must be above 0.5 and below 1, not {confidence!r}.")
    xp, centre = namespace(scores.values), _centre(scores)
    parts, rows = list(_chunks(scores)), threaded_rows(scores.values)

    def summed(part: Callable[..., list[np.ndarray]]) -> list[np.ndarray]:
        total: list[np.ndarray] = []
        for start in range(0, len(parts), _AT_ONCE):
            found = map_in_threads(lambda c: part(*c), parts[start : start + _AT_ONCE], rows)
            total = [sum(each[1:], each[0]) for each in zip(*found, *[total][:start], strict=True)]
        return total

    moves = []
    if scores.balances:
        imbalances = summed(lambda rows, _: _imbalances(scores, policies, rows))
        moves = [own.moves(each) for own, each in zip(scores.balances, imbalances, strict=True)]
    sums = summed(partial(_sums, scores, policies, centre, moves))
    total, squares, by_size, noises, (unbalanced, balanced), size, size_squares = sums
    # Balancing spreads the weights out, and with them the noise to expect.
    spread = divide(balanced, unbalanced, 1).clip(1)
    noises = noises * spread[..., None, None] ** np.array([1, 1.5])

    # A mean is a ratio of two totals, so its variance counts that of a group's size.
    size, size_squares = (xp.maximum(part, _LEAST_SIZE)[:, None] for part in (size, size_squares))
    mean, units = total / size, size**2 / size_squares
    variance = (squares - 2 * mean * by_size + mean**2 * size_squares) / size**2
    variance = xp.maximum(variance, 0) * units / xp.maximum(units - 1, 1)
    noises = noises / xp.stack([size**2, size**3], axis=-1)
    low, high = (1, 2) if mean.shape[-1] == 3 else (0, 0)
    degrees = xp.maximum(xp.minimum(units[:, 0], scores.fewest_clusters) - 1, 1)
    if scores.clusters is not None:
        # Events come in batches. As for a negative binomial count, a design effect D multiplies
        # the jump by 2D − 1. D looks small until a bad cluster is seen, so take an upper quartile.
        counted = len(scores.weights) if scores.members is None else scores.members.sum(axis=0)
        seen = np.stack([variance[..., low], variance[..., high]])
        effect = divide(seen if len(noises) > 1 else variance[..., 0], noises[..., 0].sum(-1), 1)
        effect = (effect * degrees / chdtri(degrees, 0.75)).clip(1, counted / units[:, 0])
        noises[..., 1] *= 2 * effect[..., None] - 1
    level = 1 - (1 - confidence) / scores.tests
    lower = mean[..., low] - margin(variance[..., low], noises[0, ..., ::-1, :], level, degrees)
    upper = mean[..., high] + margin(variance[..., high], noises[-1], level, degrees)
    return Measures(scores.names, xp.stack([mean[..., 0], lower, upper], axis=-1))


def _centre(scores: Scores) -> Float[np.ndarray, "treated_arms criteria sides"]:
    if scores.members is None:
        total = namespace(scores.values).tensordot(scores.weights, scores.values, 1)
        return total / scores.weights.sum()
    weights = scores.weights[:, None] * scores.members
    return np.einsum("ic,iacs->acs", weights / floored(weights.sum(axis=0)), scores.values)


def _chunks(scores: Scores) -> Iterator[tuple[Rows, np.ndarray | None]]:
    """Row numbers a few at a time, never splitting a cluster, with where each cluster starts."""
    rows = len(scores.weights)
    if in_jax(scores.values):
        yield slice(None), None
        return
    if scores.clusters is None:
        for start in range(0, rows, _CHUNK):
            yield np.arange(start, min(start + _CHUNK, rows)), None
        return
    order = np.argsort(scores.clusters, kind="stable")
    starts = np.flatnonzero(np.diff(scores.clusters[order], prepend=-1))
    groups = np.split(starts, np.flatnonzero(np.diff(starts // _CHUNK)) + 1)
    for group, end in zip(groups, [*(group[0] for group in groups[1:]), rows], strict=True):
        yield order[group[0] : end], group - group[0]


def _imbalances(scores: Scores, policies: Policies, rows: Rows) -> list[Totals]:
    chances, optimism = policies(rows)
    loading = (chances if optimism is None else chances + optimism) * scores.weights[rows, None]
    return [balance.imbalance(rows, loading) for balance in scores.balances]


def _sums(
    scores: Scores,
    policies: Policies,
    centre: np.ndarray,
    moves: list[Totals],
    rows: Rows,
    cluster_starts: np.ndarray | None,
) -> list[np.ndarray]:
    chances, optimism = policies(rows)
    xp, weights, values = namespace(centre), scores.weights[rows], scores.values[rows]
    loading = chances * weights[:, None]
    each = _apply(loading, values, signed=True)
    if optimism is not None:
        optimism = optimism * weights[:, None]
        each += _apply(optimism, values - centre, signed=False)
        loading += optimism
    sizes = weights[:, None]
    noises = [own[rows] for own in (scores.lower_noise, scores.noise) if own is not None]
    if scores.members is not None:
        members = scores.members[rows]
        each, sizes = each * members[:, None, :, None], sizes * members
        noises = [own * members[:, None, :, None, None] for own in noises]
    expected = xp.zeros((2, *each.shape[1:3]))
    for balance, move in zip(scores.balances, moves, strict=True):
        added, variances = balance.apply(rows, loading, weights, move)
        each = add_at(each, balance.criteria, added)
        expected = put(expected, np.s_[..., balance.criteria], variances)
    if cluster_starts is not None:
        each, sizes = (np.add.reduceat(part, cluster_starts) for part in (each, sizes))
    return [
        each.sum(axis=0),
        xp.einsum("i...,i...->...", each, each),
        xp.einsum("ic,ipcs->pcs", sizes, each),
        xp.stack([_noise(loading, *pair) for pair in zip(noises, noises[::-1], strict=True)]),
        expected,
        sizes.sum(axis=0),
        (sizes**2).sum(axis=0),
    ]


def _apply(
    loading: Chances, values: np.ndarray, signed: bool
) -> Float[np.ndarray, "rows policies criteria sides"]:
    """Each row's score. With `signed`, a negative loading swaps the smallest and the largest."""
    if signed and values.shape[-1] == 3 and perhaps((loading < 0).any()):
        swapped = values[..., np.array([0, 2, 1])]
        return _apply(loading.clip(0), values, False) + _apply(
            loading.clip(None, 0), swapped, False
        )
    rows, arms, *shape = values.shape
    each = loading.transpose(1, 0, 2) @ values.reshape(rows, arms, -1)
    return each.reshape(rows, len(loading), *shape)


def _noise(
    loading: Chances, noise: np.ndarray, opposite: np.ndarray
) -> Float[np.ndarray, "policies criteria 2 2"]:
    """Sum the expected moments. A negative loading takes the `opposite` side's, upside down."""
    xp = namespace(loading, noise)

    def moments(part: Chances, own: np.ndarray) -> np.ndarray:
        squared = part * part
        powers = enumerate((squared, squared * part))
        return xp.stack([xp.tensordot(power, own[..., k], 2) for k, power in powers], axis=-1)

    return moments(loading.clip(0), noise) + moments((-loading).clip(0), opposite[..., ::-1, :])
