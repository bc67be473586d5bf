"""Blocks for groups of rows: a mean or a slope for each level, and levels crossed."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.balance.blocks import Block, Family, Residuals, joined, level_sums, listed
from fwpolicy.balance.covariates import Covariates, Partition
from fwpolicy.balance.shapes import cosines

_TREND = 5
_LEVEL_ROWS = 4
_SLOPE_WORK, _CELL_WORK = 30_000_000, 1_000_000
_FEWEST_CROSSED, _MOST_CROSSED, _BANDS = 30, 300, 5
_SHORT, _MOST_BENDS = 30, 12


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


def all_levels(
    partitions: Sequence[Partition], sample: np.ndarray, residuals: Residuals
) -> list[Family]:
    """The levels of every short list together: many weak confounders that are not linear."""
    short = [each for each in partitions if each.count <= _SHORT]
    for each in levels(short, sample, residuals):
        # A list that is already balanced would add degrees of freedom and no evidence.
        left = np.flatnonzero(np.einsum("btt->b", each.products) > 1e-3).tolist()
        if len(left) > 1:
            pooled = _side_by_side([each.block(i) for i in left])
            products = each.products[left].sum(axis=0, keepdims=True)
            return [
                Family(products, (each.sizes[left] - 1).sum(keepdims=True), [pooled].__getitem__)
            ]
    return []


def cells(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """A mean for each level of one column, within each level or fifth of another.

    Long lists of names come first: products and slopes already cover much of the rest.
    """
    sample = covariates.sample
    named = sorted(_named(covariates), key=lambda each: (each.ordered, -each.count))
    bands = [
        Partition(curve.sources, (curve.ranks * _BANDS).astype(int).clip(0, _BANDS - 1))
        for curve in (covariates.curves if named else [])
    ]
    crossed = (
        Partition(one.sources + other.sources, one.levels * other.count + other.levels)
        for i, one in enumerate(named)
        for other in (*bands, *named[i + 1 :])
        if one.sources != other.sources and one.count * other.count * _LEVEL_ROWS <= len(sample)
    )
    most = np.clip(_CELL_WORK // len(sample), _FEWEST_CROSSED, _MOST_CROSSED)
    return levels(list(islice(crossed, most)), sample, residuals)


def slopes(covariates: Covariates, residuals: Residuals) -> Iterator[Family]:
    """A slope for each level, in one line or one bend: each site treats by its own rule."""
    sample, curves = covariates.sample, covariates.curves[:_MOST_BENDS]
    bends = [cosines(curve.ranks, range(2, 3))[:, 0] for curve in curves]
    variables = [*covariates.lines.T, *bends]
    variable_sources = [*covariates.line_sources, *(curve.sources for curve in curves)]
    partitions = [each for each in _named(covariates) if each.count * _LEVEL_ROWS <= len(sample)]
    partitions.sort(key=lambda each: (each.ordered, each.count))
    if not partitions or not variables:
        return
    lines = np.column_stack([each[sample] for each in variables])
    partitions = partitions[: max(_SLOPE_WORK // lines.size, 4)]
    terms = [lines, lines**2, *(lines * r[:, None] for r in residuals.T)]
    products, counts = [], []
    for partition in partitions:
        level = partition.levels[sample]
        sizes, sums, spread = _by_level(level, residuals, centred=True)
        first, second, *crossed = (level_sums(level, len(sizes), each) for each in terms)
        means = first / sizes.clip(1)[:, None]
        squares = second - first * means
        varies = squares > 1e-3 * (second + 1)
        z = np.stack(crossed, axis=-1) - means[..., None] * sums[:, None]
        z *= (varies / np.sqrt(squares.clip(1e-3)))[..., None] / spread
        products.append(z.transpose(1, 2, 0) @ z.transpose(1, 0, 2))
        counts.append(varies.sum(axis=0))

    def block(i: int) -> Block:
        partition, j = partitions[i // lines.shape[1]], i % lines.shape[1]

        def build() -> np.ndarray:
            own = _indicators(partition)
            line = variables[j][:, None]
            return np.hstack([own * (line - line.T @ own / own.sum(axis=0)), own])

        sources = partition.sources + variable_sources[j]
        return Block(sources, build, companions=len(_shared(partition)))

    yield Family(np.concatenate(products), np.concatenate(counts), block)


def _named(covariates: Covariates) -> list[Partition]:
    return [*covariates.partitions, *filter(None, [covariates.labels])]


def _side_by_side(blocks: list[Block]) -> Block:
    sources = joined(each.sources for each in blocks)
    return Block(sources, lambda: np.hstack([each.build() for each in blocks]))


def _by_level(
    level: np.ndarray, residuals: Residuals, centred: bool = False
) -> tuple[np.ndarray, ...]:
    """Sizes, sums, and how much more the residuals vary in a typical level than overall.

    They vary about 0, or about the level's own mean if `centred`.
    """
    sizes = np.bincount(level)
    both = level_sums(level, len(sizes), np.hstack([residuals, residuals**2]))
    sums, squares = np.hsplit(both, 2)
    squares = squares - centred * sums**2 / sizes.clip(1)[:, None]
    degrees = sizes - centred
    typical = (squares[degrees > 0] / degrees[degrees > 0, None]).mean(axis=0)
    return sizes, sums, np.sqrt(typical.clip(1))


def _shared(partition: Partition) -> Int[np.ndarray, " levels"]:
    return np.flatnonzero(np.bincount(partition.levels) > 1)


def _indicators(partition: Partition) -> Float[np.ndarray, "rows levels"]:
    """One for each level that several rows share."""
    return (partition.levels[:, None] == _shared(partition)).astype(np.float32)
