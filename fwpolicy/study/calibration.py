"""Find a group of rows whose arms contradict the given propensities."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri, rel_entr, stdtrit

CHANCE = 1e-4
ROUNDING = 0.05  # relative to the rarer side, so that 0.17 passes for a sixth in any study
_MOST_LEVELS = 200
_QUANTILES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
_QUANTILE_ROWS = 20_000
_EXAMINED = 5


@dataclass(frozen=True)
class Contradiction:
    """`column` is None for the whole study. Shares are weighted."""

    column: str | None
    rows: int
    arm: int
    expected: float
    seen: float


@dataclass(frozen=True)
class Allocation:
    arm: Int[np.ndarray, " rows"]
    propensity: Float[np.ndarray, "rows arms"]
    weights: Float[np.ndarray, " rows"]
    clusters: Int[np.ndarray, " rows"] | None

    def contradiction(self, columns: Mapping[str, np.ndarray]) -> Contradiction | None:
        """Search the whole study, and each column's levels and ranges.

        By Chernoff's bound, n rows give an arm a share s, where p is expected, with a chance under
        exp(−n KL(s, p)). Weights and clusters lower n.
        """
        arms = range(self.propensity.shape[1]) if self.propensity.shape[1] > 2 else [1]
        everyone = np.zeros(len(self.arm), dtype=int)
        for arm in arms:
            search = self._search(arm)
            found = search(None, everyone, np.ones((1, 1), dtype=bool), 2 * len(arms))
            if found:
                return found
            for name, values in columns.items():
                for cell, groups in _partitions(values):
                    if found := search(name, cell, groups, len(groups) * len(columns) * len(arms)):
                        return found
        return None

    def _search(self, arm: int) -> Callable[..., Contradiction | None]:
        weights, received = self.weights, self.arm == arm
        parts = weights, weights * received, weights * self.propensity[:, arm], weights**2
        # Sampling may follow the arm or the outcome, so a group may have missed its heavy rows.
        heavy = (np.bincount(self.arm, weights**2) / np.bincount(self.arm, weights)).max()

        def search(
            name: str | None, cell: np.ndarray, groups: np.ndarray, tests: int
        ) -> Contradiction | None:
            sums = np.array([np.bincount(cell, part, groups.shape[1]) for part in parts]) @ groups.T
            total = np.maximum(sums[0], 1e-300)
            seen, expected = (sums[1:3] / total).clip(0, 1)
            loss = total * (rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected))
            loss *= abs(seen - expected) > ROUNDING * np.minimum(expected, 1 - expected) + 1e-9
            unit, needed = np.maximum(sums[3] / total, heavy), np.log(tests / CHANCE)
            for i in np.argsort(-loss / unit)[:_EXAMINED]:
                if loss[i] <= needed * unit[i]:
                    break
                rows = np.flatnonzero(groups[i][cell] & (weights > 0))
                if loss[i] > needed * self._clustered(unit[i], rows, arm, CHANCE / tests):
                    return Contradiction(name, len(rows), arm, expected[i], seen[i])
            return None

        return search

    def _clustered(self, unit: float, rows: np.ndarray, arm: int, chance: float) -> float:
        """The weight that counts as one independent row, as a cluster's rows may share an arm."""
        if self.clusters is None:
            return unit
        cluster, weights, received = self.clusters[rows], self.weights[rows], self.arm[rows] == arm
        sizes = np.bincount(cluster, weights)
        whole = max(sizes @ sizes / sizes.sum(), unit)
        freedom = sizes.sum() / whole - 1
        if freedom < 2 or received.all() or not received.any():
            return whole
        residual = received - self.propensity[rows, arm]
        totals = np.bincount(cluster, weights * (residual - np.average(residual, weights=weights)))
        share = np.average(received, weights=weights)
        measured = totals @ totals / (sizes.sum() * share * (1 - share))
        # The totals hide it if the few clusters with this arm are small, but their purity does not.
        filled = sizes.clip(1e-300)
        given = np.bincount(cluster, weights * received)
        spare = (sizes - np.bincount(cluster, weights**2) / filled).sum()
        within = given @ (1 - given / filled) / max(spare, 1e-9)
        measured = max(measured, whole * (1 - within / (share * (1 - share))))
        doubt = (stdtrit(freedom, chance) / ndtri(chance)) ** 2
        return min(max(measured, unit) * doubt, whole)


def _partitions(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each row's cell, and a (groups, cells) mask of the cells in each group."""
    sample = values[:: len(values) // _QUANTILE_ROWS + 1]
    levels, known = np.unique(sample), np.sort(sample[~np.isnan(sample)])
    if 1 < len(levels) <= max(_MOST_LEVELS, len(sample) / 20):
        yield np.searchsorted(levels, values), np.eye(len(levels), len(levels) + 1, dtype=bool)
    if len(levels) > 3:
        # NaN sorts after infinity, so missing values get a cell of their own.
        edges = np.append(np.unique(known[(_QUANTILES * len(known)).astype(int)]), np.inf)
        cells = np.arange(len(edges) + 1)
        first, last = np.triu_indices(len(cells))
        yield np.searchsorted(edges, values), (first[:, None] <= cells) & (cells <= last[:, None])
