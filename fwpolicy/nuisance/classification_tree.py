"""Split the rows, by a classification tree, into regions whose shares of the labels differ.

Importing scikit-learn for its tree would take longer than a small fit does.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int
from scipy.special import xlogy

_SMALLEST = 8
_BLOCK = 2**16  # values ranked at once


class Leaves(NamedTuple):
    of_row: Int[np.ndarray, " rows"]
    importance: Float[np.ndarray, " columns"]
    """The log likelihood ratios of each column's splits, summed."""
    edges: list[Float[np.ndarray, "2 columns"]]
    """Each leaf holds the values above its first row, and up to its second."""


class _Split(NamedTuple):
    evidence: float
    column: int
    cut: float


def grow_tree(
    inputs: Float32[np.ndarray, "rows columns"],
    labels: Int[np.ndarray, " rows"],
    sample: Int[np.ndarray, " sampled"],
    needed: float,
) -> Leaves:
    """Learn from the rows in `sample`, splitting while a log likelihood ratio reaches `needed`.

    `inputs` are float32, and none is negative.
    """
    columns = np.ascontiguousarray(inputs[sample].T)
    labels = np.unique(labels[sample], return_inverse=True)[1].astype(np.int32)
    counts = np.arange(len(sample) + 1)
    entropies = xlogy(counts, counts)
    found = Leaves(np.empty(len(inputs), dtype=int), np.zeros(len(columns)), [])
    everywhere = np.outer([-np.inf, np.inf], np.ones(len(columns)))
    pending = [(np.arange(len(sample)), np.arange(len(inputs)), everywhere)]
    while pending:
        training, rows, edges = pending.pop()
        evidence, column, cut = _best_split(columns, training, labels[training], entropies)
        below, all_below = columns[column, training] <= cut, inputs[rows, column] <= cut
        if evidence < needed or below.all() or not below.any():
            found.of_row[rows] = len(found.edges)
            found.edges.append(edges)
            continue
        found.importance[column] += evidence
        lower, upper = edges.copy(), edges.copy()
        lower[1, column] = upper[0, column] = cut
        pending.append((training[below], rows[all_below], lower))
        pending.append((training[~below], rows[~all_below], upper))
    return found


def _best_split(
    columns: np.ndarray, rows: np.ndarray, labels: np.ndarray, entropies: np.ndarray
) -> _Split:
    """`entropies[k]` is k log k."""
    best, totals = _Split(-np.inf, 0, 0.0), np.bincount(labels)
    sizes = np.arange(_SMALLEST, len(rows) - _SMALLEST + 1)
    if not len(sizes) or totals.max() == len(rows):
        return best
    last, first = np.s_[:, sizes[0] - 1 : sizes[-1]], np.s_[:, sizes[0] : sizes[-1] + 1]
    unsplit = entropies[totals].sum() - entropies[len(rows)]
    width = max(_BLOCK // len(rows), 1)
    for start in range(0, len(columns), width):
        # Such floats sort as their bits do. With the label below those, no argsort is needed.
        bits = columns[start : start + width].take(rows, axis=1).view(np.int32)
        keys = np.sort(bits.astype(np.int64) << 32 | labels, axis=1)
        ranked, values = keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)
        evidence = -entropies[sizes] - entropies[len(rows) - sizes] - unsplit
        for label in np.flatnonzero(totals):
            by_count = entropies[: totals[label] + 1]
            evidence = evidence + (by_count + by_count[::-1])[(ranked == label).cumsum(1)[last]]
        evidence[values[last] == values[first]] = -np.inf
        column, at = np.unravel_index(evidence.argmax(), evidence.shape)
        if evidence[column, at] > best.evidence:
            # In float64, the midpoint of two float32 neighbours lies strictly between them.
            cut = (np.float64(values[last][column, at]) + values[first][column, at]) / 2
            best = _Split(evidence[column, at], start + int(column), cut)
    return best
