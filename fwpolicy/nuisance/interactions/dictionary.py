"""The steps and curves of single features that a product is built from, and what each costs."""

from dataclasses import dataclass, field
from functools import cached_property
from math import log

import numpy as np
from jaxtyping import Bool, Float, Int

from fwpolicy.nuisance.interactions.products import ABOVE, LINE, Factor, Product
from fwpolicy.study.scales import Scales

BINS = 256
_COARSE = np.array([0.06, 0.2, 0.35, 0.5, 0.65, 0.8, 0.94])
_SAMPLE = 5_000
_BASE, _CUT, _POWER = 6.0, 5.0, 2.0
LATER_FEATURE = 0.6
"""A feature costs this much of the first, as it is sought only under the parents already found."""


@dataclass(frozen=True)
class Dictionary:
    """`entries` are in order of their `feature`. They depend on the covariates alone."""

    entries: list[Product]
    feature: Int[np.ndarray, " entries"]
    source: list[int]
    """The feature that each input comes from."""
    graded: Bool[np.ndarray, " features"]
    """Whether a feature has more than two values, so that a step in it can move."""
    twins: dict[Factor, Factor]
    """The line in a feature's ranks for that in its raw values, and the other way round."""
    _charged: dict[Product, float] = field(default_factory=dict)

    @cached_property
    def charges(self) -> Float[np.ndarray, " entries"]:
        return np.array([self.charge(entry) for entry in self.entries], dtype=np.float32)

    def line(self, entry: Product) -> Product:
        """The centred line in an entry's feature, or the entry itself for a two-valued one."""
        feature = self.source[entry[0].column]
        return (Factor(feature, LINE, 0.5),) if self.graded[feature] else entry

    def charge(self, product: Product) -> float:
        """The χ² that a product must add: about twice the log of the number of its like."""
        if product in self._charged:
            return self._charged[product]
        features = len({self.source[factor.column] for factor in product})
        cuts = sum(1 for factor in product if factor.shape and self.graded[factor.column])
        choices = 1 + LATER_FEATURE * max(features - 1, 0)
        searched = 2 * log(len(self.graded)) * choices
        charge = _BASE + searched + _CUT * cuts + _POWER * (len(product) - features)
        return self._charged.setdefault(product, charge)


def build_dictionary(features: Float[np.ndarray, "rows features"], scales: Scales) -> Dictionary:
    count = features.shape[1]
    raw = {int(j): Factor(count + k, LINE, 0.0) for k, j in enumerate(scales.features)}
    entries, feature, graded = [], [], np.zeros(count, dtype=bool)
    twins: dict[Factor, Factor] = {}
    for j, column in enumerate(to_bins(features[:: 1 + len(features) // _SAMPLE]).T):
        sizes = np.bincount(column)
        held = np.flatnonzero(sizes)
        graded[j] = len(held) > 2
        below = sizes[held].cumsum()[:-1] / len(column)
        at = np.unique(np.abs(below[:, None] - _COARSE).argmin(axis=0)) if len(below) else held[:0]
        own: list[Product] = [(Factor(j, ABOVE, cut_between(*held[k : k + 2])),) for k in at]
        if graded[j]:
            rank = Factor(j, LINE, 0.5)
            own += [(raw.get(j, rank),) * power for power in (1, 2, 3)]
            if j in raw:
                own += [(rank,)]
                twins |= {rank: raw[j], raw[j]: rank}
        entries += own
        feature += [j] * len(own)
    return Dictionary(entries, np.array(feature, dtype=int), [*range(count), *raw], graded, twins)


def to_bins(ranks: np.ndarray) -> Int[np.ndarray, "*shape"]:
    """Bin k holds the ranks above (k − 1) / BINS, up to k / BINS."""
    return np.ceil(ranks * BINS).clip(0, BINS).astype(np.intp)


def cut_between(low: int, high: int) -> float:
    """A cut on a fixed grid, so that it is nobody's own value."""
    return float((low + high - 1) // 2 / BINS)
