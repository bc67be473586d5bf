"""Blocks of functions of the covariates, and how closely each follows some residuals.

A family is tested all at once, from sums that cost far less than its columns. Only a block that
passes gets built.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from fwpolicy.balance.covariates import Covariates, Sources

Residuals = Float[np.ndarray, "sample targets"]
"""With mean 0 and variance 1, on the rows that are tested."""


@dataclass(frozen=True)
class Block:
    sources: Sources
    build: Callable[[], Float[np.ndarray, "rows columns"]]
    whole: bool = True
    """False if the block had more columns than could be tested."""
    companions: int = 0
    """How many of the last columns are not tested, and only complete the others."""


@dataclass(frozen=True)
class Family:
    """Each block's sums of products of z-scores, over its `sizes` columns.

    Where the block does not predict a residual, that diagonal entry is about chi-square.
    Ties and correlated columns inflate it, so it only screens.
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


def joined(sources: Iterable[Sources]) -> Sources:
    return tuple(sorted(set().union(*sources)))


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
    sources = joined(covariates.line_sources)
    block = Block(sources, lambda: covariates.lines @ mix[:, :most], whole=mix.shape[1] <= most)
    return lambda r: listed([(block, mix[:, :most].T @ (lines.T @ r) / np.sqrt(len(r)))])


def each_line(covariates: Covariates, residuals: Residuals) -> list[Family]:
    z = covariates.lines[covariates.sample].T @ residuals / np.sqrt(len(residuals))

    def block(j: int) -> Block:
        return Block(covariates.line_sources[j], lambda: covariates.lines[:, [j]])

    return [Family(outer(z), np.ones(len(z), int), block)] if len(z) else []
