"""Stepwise least squares on a Gram matrix, by the sweep operator."""

import numpy as np
from jaxtyping import Bool, Float

_COLLINEAR = 1e-4


def select(
    gram: Float[np.ndarray, "terms terms"],
    moment: Float[np.ndarray, " terms"],
    charges: Float[np.ndarray, " terms"],
    start: int,
    room: int,
) -> tuple[Bool[np.ndarray, " terms"], Float[np.ndarray, " terms"], float]:
    """From the first `start` terms: those kept, their coefficients, and the worth gained.

    A term enters or leaves if that raises the worth: the χ² explained, less the charges. Up to
    `room` enter.
    """
    size = len(moment)
    table = np.block([[gram, moment[:, None]], [moment, 0.0]])
    kept, least = np.zeros(size, dtype=bool), _COLLINEAR * gram.diagonal()
    for term in range(start):
        if table[term, term] > least[term]:
            _sweep(table, kept, term)
    gained = 0.0
    for _ in range(3 * room + start):
        pivots = np.abs(table.diagonal()[:size])
        worth = table[:size, size] ** 2 / (pivots + 1e-300) - charges
        leaving = np.where(kept, -worth, 0)
        entering = np.where(kept | (pivots <= least) | (room == 0), 0, worth)
        if leaving.max() > 0:
            _sweep(table, kept, int(leaving.argmax()))
            gained += leaving.max()
        elif entering.max() > 1e-6:
            _sweep(table, kept, int(entering.argmax()))
            gained, room = gained + entering.max(), room - 1
        else:
            break
    return kept, table[:size, size][kept], gained


def _sweep(table: np.ndarray, kept: np.ndarray, term: int) -> None:
    column, pivot = table[:, term].copy(), table[term, term]
    table -= np.outer(column / pivot, column)
    table[term] = table[:, term] = column / abs(pivot)
    table[term, term] = -1 / pivot
    kept[term] = ~kept[term]
