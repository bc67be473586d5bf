"""Rank every product of a parent and a dictionary entry by its score statistic, all at once."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.dictionary import LATER_FEATURE, Dictionary
from fwpolicy.nuisance.interactions.products import LINE, Columns, Product

_CANDIDATES = 32


class Screen:
    """Rows are sorted by arm, with each arm's in its span. `blocks` is as in `arm_blocks`."""

    def __init__(
        self,
        dictionary: Dictionary,
        columns: Columns,
        spans: Sequence[slice],
        blocks: Float[np.ndarray, "arms blocks"],
    ) -> None:
        self.dictionary, self.columns, self.spans = dictionary, columns, spans
        self.blocks = blocks.astype(np.float32)

    def narrow(self, gradient: np.ndarray, curvature: np.ndarray, most: int) -> list[Product]:
        """Keep the features that stand out most alone, and return each one's best entry.

        This comes first. It holds `most` entries at a time, however wide the table.
        """
        entries, feature, merits = self.dictionary.entries, self.dictionary.feature, []
        for start in range(0, len(entries), most):
            self.columns.factors.clear()
            self._hold(np.arange(start, min(start + most, len(entries))))
            statistics = self._statistics([()], gradient, curvature)
            merits.append(statistics[:, 0].max(axis=0) - self.charges)
        order = np.argsort(-np.concatenate(merits), kind="stable")
        best = order[np.sort(np.unique(feature[order], return_index=True)[1])]
        leaders, ranked = [entries[k] for k in best], feature[best]
        if len(merits) > 1:
            fitting = np.bincount(feature)[ranked].cumsum() <= most
            self._hold(np.flatnonzero(np.isin(feature, ranked[fitting])))
        return leaders

    def best(
        self, parents: Sequence[Product], gradient: np.ndarray, curvature: np.ndarray
    ) -> list[tuple[Product, Product, int]]:
        """The most promising (parent, entry, block), with one for each parent and feature."""
        statistics = self._statistics(parents, gradient, curvature)
        charges = np.array([self.dictionary.charge(p) if p else 0 for p in parents], np.float32)
        # Half the charge is enough here, as the screen ignores the other terms.
        merit = statistics.max(axis=0) - (self.charges + LATER_FEATURE * charges[:, None]) / 2
        by_feature = np.maximum.reduceat(merit, self.edges[:-1], axis=1)
        worthy = np.flatnonzero(by_feature > 0)
        found = []
        for at in worthy[np.argsort(-by_feature.ravel()[worthy])[:_CANDIDATES]].tolist():
            parent, feature = divmod(at, by_feature.shape[1])
            first, end = self.edges[feature : feature + 2]
            entry = first + merit[parent, first:end].argmax()
            block = int(statistics[:, parent, entry].argmax())
            found.append((parents[parent], self.entries[entry], block))
        return found

    def _hold(self, chosen: np.ndarray) -> None:
        self.entries = [self.dictionary.entries[k] for k in chosen]
        self.feature = self.dictionary.feature[chosen]
        self.edges = np.append(np.unique(self.feature, return_index=True)[1], len(chosen))
        self.charges = self.dictionary.charges[chosen]
        self.values = self.columns(self.entries)
        self.lines = np.flatnonzero([entry[0].shape == LINE for entry in self.entries])
        self.squares = self.values[self.lines] ** 2
        self.moments: dict[Product, np.ndarray] = {}

    def _statistics(
        self, parents: Sequence[Product], gradient: np.ndarray, curvature: np.ndarray
    ) -> Float[np.ndarray, "blocks parents entries"]:
        """Each entry is centred within its parent and arm, by moments that are found once."""
        values = self.columns(parents)
        pull, mass = values * gradient, values * values * curvature
        total = np.stack([mass[:, span].sum(axis=1, keepdims=True) for span in self.spans])
        if new := [k for k, parent in enumerate(parents) if parent not in self.moments]:
            mean = self._sums(mass[new], self.values) / (total[:, new] + 1e-20)
            square = mean.copy()  # A step is its own square.
            square[..., self.lines] = self._sums(mass[new], self.squares) / (total[:, new] + 1e-20)
            both = np.stack([mean, np.maximum(square - mean**2, 1e-4 * square)])
            self.moments |= {parents[k]: both[:, :, i] for i, k in enumerate(new)}
        mean, variance = np.stack([self.moments[parent] for parent in parents], axis=2)
        level = np.stack([pull[:, span].sum(axis=1, keepdims=True) for span in self.spans])
        score = np.tensordot(self.blocks.T, self._sums(pull, self.values) - level * mean, 1)
        information = np.tensordot(self.blocks.T**2, total * variance, 1)
        return score**2 / (information + 1e-3 * curvature.mean())

    def _sums(self, left: np.ndarray, right: np.ndarray) -> Float[np.ndarray, "arms left right"]:
        return np.stack([left[:, span] @ right[:, span].T for span in self.spans])
