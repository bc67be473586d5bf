"""The evidence that a block predicts a residual: a quick screen, then a test of its columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtri

from fwpolicy.balance.blocks import Block, Family, Residuals, level_sums

_CLEAR_LEVEL = 0.002
_EACH_ROUND = 12


@dataclass(frozen=True)
class Targets:
    """The two kinds of residual whose product is the bias."""

    design: Float[np.ndarray, "rows design"]
    responses: Float[np.ndarray, "rows responses"]


@dataclass(frozen=True)
class Unexplained:
    """What a basis leaves of the targets, and the mixes to test: the design, a response or both."""

    residuals: Residuals
    mixes: Float[np.ndarray, "targets mixes"]
    design: Bool[np.ndarray, " mixes"]
    response: Bool[np.ndarray, " mixes"]


@dataclass(frozen=True)
class Candidate:
    """A block that passed the screen. Evidence and its thresholds are z-scores."""

    block: Block
    width: int
    merit: float
    """The sum of squares less twice the degrees of freedom, as in Akaike's criterion."""
    aligned: float
    """The evidence that it moves the design and a response in step, which is what biases."""
    design: float
    """The evidence that it predicts the design."""
    needed: float
    """What makes it significant, given the size of its family."""
    clear: float
    """What shows that it predicts the design, given the size of its family."""
    mixes: Float[np.ndarray, "targets 2"]
    """The mix that it follows best, and the best of the design's."""


def find_unexplained(
    targets: Targets,
    basis: Float[np.ndarray, "rows columns"],
    weights: Float[np.ndarray, " rows"],
    sample: Int[np.ndarray, " sample"],
    clusters: np.ndarray | None,
) -> Unexplained:
    """The sum and the difference of two residuals show a block that moves each too little alone.

    With clusters, residuals are tested within them, and whole with the design effect allowed for.
    """
    left = np.hstack([targets.design, targets.responses])[sample] * weights[sample, None]
    left = (left / np.abs(left).max(axis=0).clip(1e-300)).astype(np.float32)
    columns = basis[sample]
    left -= columns @ np.linalg.solve(
        columns.T @ columns + 1e-3 * np.eye(columns.shape[1], dtype=np.float32),
        columns.T @ left,
    )
    left = _unit(left)
    count, designs = left.shape[1], targets.design.shape[1]
    correlation, axes = left.T @ left / len(left), np.eye(count)
    mixed = [
        (axes[d] + sign * axes[r]) / np.sqrt(max(2 + 2 * sign * correlation[d, r], 0.5))
        for d, r, sign in product(range(designs), range(designs, count), (1, -1))
    ]
    mixes = np.vstack([axes, *mixed]).T
    design = np.arange(mixes.shape[1]) < designs
    response = (np.arange(mixes.shape[1]) < count) & ~design
    if clusters is None:
        return Unexplained(left, mixes, design, response)
    cluster = np.unique(clusters[sample], return_inverse=True)[1]
    sizes = np.bincount(cluster).astype(np.float32)[:, None]
    sums = level_sums(cluster, len(sizes), left)
    within = _unit(left - (sums / sizes)[cluster])
    whole = left / np.sqrt(((sums**2).sum(axis=0) / len(left)).clip(1))
    both = np.hstack([within, whole])
    return Unexplained(both, np.kron(np.eye(2), mixes), np.tile(design, 2), np.tile(response, 2))


def screen(family: Family, left: Unexplained, significance: float | None) -> Iterator[Candidate]:
    """The best blocks that are significant at `significance` within their family, or all."""
    sizes, mixes = family.sizes.clip(1)[:, None], left.mixes
    squares = np.einsum("btm,tm->bm", family.products @ mixes, mixes).clip(0)
    z, merit = _normal(squares / sizes, sizes), (squares - 2 * sizes).max(axis=1)
    tests, best, needed = len(z) + family.searched, np.argsort(-merit), -np.inf
    if significance is not None:
        needed = -ndtri(significance / (tests * z.shape[1]))
        best = best[z[best].max(axis=1) > needed][:_EACH_ROUND]
    clear = -ndtri(_CLEAR_LEVEL / (tests * left.design.sum()))
    for i in best:
        block, design = family.block(i), np.where(left.design, z[i], -np.inf)
        two = mixes[:, [z[i].argmax(), design.argmax()]]
        width = int(sizes[i, 0]) + block.companions
        aligned = _alignment(family.products[i], sizes[i, 0], left)
        yield Candidate(block, width, merit[i], aligned, design.max(), needed, clear, two)


def robust_score(
    columns: Float[np.ndarray, "sample columns"], residual: Float[np.ndarray, " sample"], used: int
) -> float:
    """A z-score from the products of different rows, which ties and rare events cannot inflate.

    The columns and the residual are both orthogonal to a basis of `used` columns, which has shrunk
    the residual. The sum of squares is matched to a chi-square by its mean and its variance.
    """
    terms = columns * residual[:, None].astype(columns.dtype)
    own = np.einsum("ij,ij->i", terms, terms).astype(float)
    crossed = terms.T @ terms if len(terms) > terms.shape[1] else terms @ terms.T
    variance = 2 * (np.square(crossed, dtype=float).sum() - own @ own)
    if variance < 1e-4 * (own @ own) + 1e-6:
        return 0.0
    squares = np.square(terms.sum(axis=0, dtype=float)).sum() * max(1 - used / len(terms), 0)
    return float(_normal(squares / own.sum(), 2 * own.sum() ** 2 / variance))


def _alignment(
    products: Float[np.ndarray, "targets targets"], size: int, left: Unexplained
) -> float:
    mixed = left.mixes.T @ products @ left.mixes
    variance = np.add.outer(mixed.diagonal(), mixed.diagonal()) - size
    return float(
        (np.abs(mixed) / np.sqrt(variance.clip(size)))[left.design][:, left.response].max()
    )


def _normal(ratio: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Wilson and Hilferty's z-score, for the ratio of a chi-square to its degrees of freedom."""
    return (np.cbrt(ratio) - 1 + 2 / (9 * degrees)) / np.sqrt(2 / (9 * degrees))


def _unit(residuals: np.ndarray) -> np.ndarray:
    """Scaled to a mean square of 1, unless only rounding error is left."""
    size = np.sqrt(np.mean(residuals**2, axis=0))
    return residuals * (size > 1e-4) / size.clip(1e-4)
