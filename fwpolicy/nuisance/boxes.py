"""Search for a step or a subgroup that the polynomials of a regression have missed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csc_array

_MOST_EDGES = 4
_FEWEST_ROWS = 15


class Edge(NamedTuple):
    feature: int
    bin: int
    above: bool


Box = tuple[Edge, ...]


def inside(box: Box, bins: Int[np.ndarray, "rows features"]) -> Bool[np.ndarray, " rows"]:
    rows = np.ones(len(bins), dtype=bool)
    for edge in box:
        rows &= (bins[:, edge.feature] > edge.bin) == edge.above
    return rows


@dataclass(frozen=True)
class BoxSearch:
    """Local search over boxes, on the score statistic less a charge for each edge.

    Each search takes a table with a row for each row of the study: a count, the gradient, its
    square, the curvature, and then the curvature times the whitened terms already in the model.
    Those last columns discount whatever part of a box the model could already have fitted.
    """

    bins: Int[np.ndarray, "rows features"]
    features: Int[np.ndarray, " searched"]
    cells: Int[np.ndarray, "rows searched"]
    """Each row's places in a histogram of `size` bins for each searched feature."""
    size: int
    ones: Float[np.ndarray, " rows*searched"]
    charge: float

    @classmethod
    def over(cls, bins: np.ndarray, features: np.ndarray) -> "BoxSearch":
        size, count = int(bins.max()) + 1, len(features)
        cells = bins.take(features, axis=1) + size * np.arange(count, dtype=np.int32)
        ones = np.ones(cells.size, dtype=np.float32)
        return cls(bins, features, cells, size, ones, charge=2 * np.log(20 * count))

    def grow(self, table: Float[np.ndarray, "rows sums"], box: Box = ()) -> tuple[float, Box]:
        """Move each edge of `box` to its best place, then add edges while they pay."""
        value = -np.inf
        for _ in box:
            value, box = self._extend(table, box[1:])
        while len(box) < _MOST_EDGES:
            more, larger = self._extend(table, box)
            if more <= value:
                break
            value, box = more, larger
        return value, box

    def _histogram(self, table: np.ndarray, box: Box) -> Float[np.ndarray, "sums searched bins"]:
        """The table's sums in every bin of every searched feature, over the rows in `box`."""
        cells, count = self.cells, len(self.features)
        if box:
            rows = np.flatnonzero(inside(box, self.bins))
            cells, table = cells.take(rows, axis=0), table.take(rows, axis=0)
        starts = np.arange(0, cells.size + 1, count, dtype=np.int32)
        parts = self.ones[: cells.size], cells.ravel(), starts
        sums = csc_array(parts, shape=(self.size * count, len(cells))) @ table
        return sums.T.reshape(table.shape[1], count, self.size)

    def _extend(self, table: np.ndarray, box: Box) -> tuple[float, Box]:
        sides = np.empty((table.shape[1], 2, len(self.features), self.size), dtype=table.dtype)
        below = self._histogram(table, box).cumsum(axis=-1, out=sides[:, 0])
        np.subtract(below[..., -1:], below, out=sides[:, 1])
        count, gradient, squares, curvature = sides[:4]
        information = curvature - np.einsum("k...,k...->...", sides[4:], sides[4:])
        # With rare events or heavy tails, a few rows must not pass for a subgroup.
        information = information.clip(0.02 * curvature) * np.maximum(
            squares / (curvature + 1e-9), 1
        )
        usable = (count >= _FEWEST_ROWS) & (count[::-1] > 0)
        statistic = np.where(usable, gradient**2 / (np.abs(information) + 1e-6), 0)
        side, feature, at = np.unravel_index(statistic.argmax(), statistic.shape)
        edge = Edge(int(self.features[feature]), int(at), bool(side))
        return float(statistic.max()) - self.charge * (len(box) + 1), (*box, edge)
