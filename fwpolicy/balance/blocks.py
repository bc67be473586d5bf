"""Blocks of functions of the covariates, and how closely each follows some residuals.

A family is tested all at once, from sums that cost far less than its columns. Only a block that
is kept gets built.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from fwpolicy.balance.covariates import Covariates, Partition, Sources

Residuals = Float[np.ndarray, "sample targets"]
"""With mean 0 and variance 1, on the rows that are tested."""

_TREND = 5
_SLOPE_ROWS, _SLOPE_WORK = 10, 30_000_000


@dataclass(frozen=True)
class Block:
    sources: Sources
    build: Callable[[], Float[np.ndarray, "rows columns"]]
    whole: bool = True
    """False if the block had more columns than could be tested."""


@dataclass(frozen=True)
class Family:
    """Each block's sums of products of z-scores, over its `sizes` uncorrelated columns.

    A diagonal entry is chi-square distributed where the block does not predict that residual.
    """

    products: Float[np.ndarray, "blocks targets targets"]
    sizes: Int[np.ndarray, " blocks"]
    block: Callable[[int], Block]
    searched: int = 0
    """How many more blocks were looked at to find these."""


def listed(tested: Sequence[tuple[Block, Float[np.ndarray, "columns targets"]]]) -> list[Family]:
    """The family of some blocks with their z-scores, if there are any."""
    tested = [(block, z) for block, z in tested if len(z)]
    if not tested:
        return []
    products, sizes = np.array([z.T @ z for _, z in tested]), np.array([len(z) for _, z in tested])
    return [Family(products, sizes, lambda i: tested[i][0])]


def outer(z: Float[np.ndarray, "*blocks targets"]) -> Float[np.ndarray, "*blocks targets targets"]:
    return z[..., None] * z[..., None, :]


def level_sums(levels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """The sum of the rows of `values` at each level."""
    rows = len(levels)
    ones = np.ones(rows, values.dtype)
    return sparse.csc_array((ones, levels, np.arange(rows + 1)), (count, rows)) @ values


def whitener(columns: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "columns rank"]:
    """Mixes columns of about unit size into uncorrelated ones, those with most variance first."""
    variances, directions = np.linalg.eigh((columns.T @ columns).astype(np.float64) / len(columns))
    real = variances > 1e-4
    return (directions[:, real] / np.sqrt(variances[real]))[:, ::-1].astype(columns.dtype)


def all_lines(covariates: Covariates) -> Callable[[Residuals], list[Family]]:
    """Every linear term together: many weak confounders, or the difference of two strong ones."""
    lines = covariates.lines[covariates.sample]
    mix = whitener(lines)
    most = len(lines) // 2
    sources = tuple(sorted({i for each in covariates.line_sources for i in each}))
    block = Block(sources, lambda: covariates.lines @ mix[:, :most], whole=mix.shape[1] <= most)
    return lambda r: listed([(block, mix[:, :most].T @ (lines.T @ r) / np.sqrt(len(r)))])


def each_line(covariates: Covariates, residuals: Residuals) -> list[Family]:
    z = covariates.lines[covariates.sample].T @ residuals / np.sqrt(len(residuals))

    def block(j: int) -> Block:
        return Block(covariates.line_sources[j], lambda: covariates.lines[:, [j]])

    return [Family(outer(z), np.ones(len(z), int), block)] if len(z) else []


def levels(
    partitions: Sequence[Partition], sample: np.ndarray, residuals: Residuals, trends: bool = True
) -> list[Family]:
    """A mean for each level. Without `trends`, a number's smooth effect does not count."""
    tested = []
    for partition in partitions:
        level = partition.levels[sample]
        sizes, sums, spread = _by_level(level, residuals)
        shared = sizes > 1
        root = np.sqrt(sizes[shared, None])
        z = sums[shared] / root / spread
        if partition.ordered and not trends:
            smooth = root * np.vander(np.cumsum(sizes[shared]) / len(level) - 0.5, _TREND)
            smooth = np.linalg.qr(smooth)[0]
            z = (z - smooth @ (smooth.T @ z))[: len(z) * (len(z) > 2 * _TREND)]
        tested.append((Block(partition.sources, partial(_indicators, partition)), z))
    return listed(tested)


def slopes(covariates: Covariates, residuals: Residuals) -> Iterator[Family]:
    """A slope for each level, in one linear term: each site treats by a rule of its own."""
    sample = covariates.sample
    lines = np.ascontiguousarray(covariates.lines[sample])
    partitions = [*covariates.partitions, *filter(None, [covariates.labels])]
    partitions = [each for each in partitions if each.levels.max() * _SLOPE_ROWS < len(sample)]
    partitions.sort(key=lambda each: (each.ordered, each.levels.max()))
    partitions = partitions[: max(_SLOPE_WORK // max(lines.size, 1), 4)]
    if not partitions or not lines.size:
        return
    terms = [lines, lines**2, *(lines * r[:, None] for r in residuals.T)]
    products, counts = [], []
    for partition in partitions:
        level = partition.levels[sample]
        sizes, sums, spread = _by_level(level, residuals)
        first, second, *crossed = (level_sums(level, len(sizes), each) for each in terms)
        means = first / sizes.clip(1)[:, None]
        squares = second - first * means
        varies = squares > 1e-3 * (second + 1)
        z = np.stack(crossed, axis=-1) - means[..., None] * sums[:, None]
        z *= (varies / np.sqrt(squares.clip(1e-3)))[..., None] / spread
        z *= np.sqrt(1 - 1 / sizes.clip(1))[:, None, None]
        products.append(z.transpose(1, 2, 0) @ z.transpose(1, 0, 2))
        counts.append(varies.sum(axis=0))

    def block(i: int) -> Block:
        partition, j = partitions[i // lines.shape[1]], i % lines.shape[1]

        def build() -> np.ndarray:
            own = _indicators(partition)
            return np.hstack([own, own * covariates.lines[:, [j]]])

        return Block(partition.sources + covariates.line_sources[j], build)

    yield Family(np.concatenate(products), np.concatenate(counts), block)


def _by_level(level: np.ndarray, residuals: Residuals) -> tuple[np.ndarray, ...]:
    """Sizes, sums, and how much more the residuals vary in a typical level than overall."""
    sizes = np.bincount(level)
    sums, squares = (level_sums(level, len(sizes), each) for each in (residuals, residuals**2))
    typical = (squares[sizes > 0] / sizes[sizes > 0, None]).mean(axis=0)
    return sizes, sums, np.sqrt(typical.clip(1))


def _indicators(partition: Partition) -> Float[np.ndarray, "rows levels"]:
    """One for each level that several rows share."""
    shared = np.flatnonzero(np.bincount(partition.levels) > 1)
    return (partition.levels[:, None] == shared).astype(np.float32)
