"""The dictionary of terms that the sparse regression chooses from."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.study.scales import NO_SCALES, Scales

LINEAR, QUADRATIC, CUBIC, PRODUCT, GROWN, LEVELS = range(6)
_MANY_LEVELS = 5


@dataclass(frozen=True)
class Terms:
    """Terms of one feature each, the linear ones first.

    A term's `kind` says which terms share a prior. Each category with many levels has a kind of
    its own from LEVELS on, which makes its levels a random effect.
    """

    values: Float[np.ndarray, "rows terms"]
    feature: Int[np.ndarray, " terms"]
    kind: Int[np.ndarray, " terms"]

    def take(self, rows: np.ndarray) -> "Terms":
        """In column order, since every Newton step picks out some of the columns."""
        return replace(self, values=np.asfortranarray(self.values[rows]))

    def joined(self, grown: Float[np.ndarray, "products rows"]) -> "Terms":
        """With the values of some products after the others."""
        return Terms(
            np.vstack([self.values.T, grown], dtype=np.float32).T,
            np.append(self.feature, np.full(len(grown), -1)),
            np.append(self.kind, np.full(len(grown), GROWN)),
        )


def expand(
    features: Float[np.ndarray, "rows features"], sources: np.ndarray, scales: Scales = NO_SCALES
) -> Terms:
    """Orthogonal polynomials up to the cubic, in the ranks or on the raw `scales` given.

    They depend on the covariates alone.
    """
    widths = np.bincount(sources)[sources]
    centred = scales.in_place_of_ranks(features)
    centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = centred.std(axis=0)
    # A rare indicator keeps a small variance, so that the prior is on the size of its effect.
    blocks = [centred / np.maximum(spread, 0.28)]
    feature = [np.arange(len(sources))]
    many = widths >= _MANY_LEVELS
    kind = [np.where(many, LEVELS + np.searchsorted(np.unique(sources[many]), sources), LINEAR)]
    curved = np.flatnonzero((spread > 0) & (((features > 0) & (features < 1)).mean(axis=0) > 0.1))
    curved = curved[widths[curved] <= 2]
    lower = [centred[:, curved] / spread[curved]]
    for degree in (QUADRATIC, CUBIC):
        term = lower[-1] * lower[0]
        term -= term.mean(axis=0)
        for other in lower:
            term -= other * (term * other).mean(axis=0)
        size = term.std(axis=0)
        real = size > 0.05
        lower.append(term * real / np.maximum(size, 0.05))
        blocks.append(lower[-1][:, real])
        feature.append(curved[real])
        kind.append(np.full(real.sum(), degree))
    return Terms(np.hstack(blocks), np.concatenate(feature), np.concatenate(kind))


def arm_blocks(arms: int) -> Float[np.ndarray, "arms blocks"]:
    """How a term may act on the arms: on all alike, on the contrast, or on one treated arm.

    Terms that change a contrast have priors of their own, so the contrast is what gets shrunk.
    """
    if arms == 1:
        return np.ones((1, 1))
    treated = np.arange(arms) > 0
    return np.column_stack([np.ones(arms), treated - treated.mean(), np.eye(arms)[:, 1:]])
