"""Blocks that multiply linear terms: pairs, triples, and a curve along one weighted sum."""

from functools import partial

import numpy as np
from jaxtyping import Float

from fwpolicy.balance.blocks import Block, Family, Residuals, joined, listed, outer
from fwpolicy.balance.covariates import Covariates, ranked
from fwpolicy.balance.shapes import cosines

_MOST_MULTIPLIED, _MOST_PAIRS = 256, 1_000
_TRIPLE_WORK = 100_000_000
_INDEX_WAVES = 8


def pairs(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Two linear terms multiplied: each pair, one term with all the others, and all the pairs."""
    lines, sources = covariates.lines[:, :_MOST_MULTIPLIED], covariates.line_sources
    count = lines.shape[1]
    if count < 2:
        return []
    z = _pair_scores(lines[covariates.sample], residuals)
    first, second = np.triu_indices(count)
    every = joined(sources[:count])

    def pair(i: int) -> Block:
        j, k = first[i], second[i]
        return Block(sources[j] + sources[k], partial(_multiplied, lines, [j], [k]))

    some = np.random.default_rng(0).permutation(len(first))[:_MOST_PAIRS]
    build = partial(_multiplied, lines, first[some], second[some])
    together = Block(every, build, whole=len(some) == len(first))
    with_others = [partial(_multiplied, lines, list(range(count)), [j]) for j in range(count)]
    return [
        Family(outer(z[first, second]), np.ones(len(first), int), pair),
        *listed([(Block(every, each), z[j]) for j, each in enumerate(with_others)]),
        *listed([(together, z[first[some], second[some]])]),
    ]


def triples(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Three linear terms multiplied. Where there are too many, two-valued ones go first."""
    lines, sample = covariates.lines, covariates.sample
    two_valued = (np.diff(np.sort(lines[sample[:200]], axis=0), axis=0) > 0).sum(axis=0) == 1
    chosen = np.argsort(~two_valued, kind="stable")[: int(np.cbrt(_TRIPLE_WORK / len(sample)))]
    if len(chosen) < 3:
        return []
    tested, scores, members = lines[:, chosen][sample], [], []
    for j in range(len(chosen) - 2):
        first, second = np.triu_indices(len(chosen) - j - 1, 1)
        scores.append(_pair_scores(tested[:, j + 1 :], residuals, tested[:, j])[first, second])
        members.append(chosen[j + np.column_stack([0 * first, first + 1, second + 1])])
    z, terms = np.concatenate(scores), np.concatenate(members)

    def block(i: int) -> Block:
        def build() -> np.ndarray:
            own = lines[:, terms[i]]
            return np.column_stack([own.prod(axis=1), own * np.roll(own, 1, axis=1), own])

        return Block(joined(covariates.line_sources[j] for j in terms[i]), build, companions=6)

    return [Family(outer(z), np.ones(len(z), int), block)]


def index(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """A curve in the weighted sum along which the first residual bends most, as for a risk score.

    Half of the rows find the direction that the other half test. The sum times each term makes up
    for an error in its weights.
    """
    lines, sample = covariates.lines[:, :_MOST_MULTIPLIED], covariates.sample
    tested, count = lines[sample], lines.shape[1]
    if count < 3:
        return []

    def direction(rows: slice) -> Float[np.ndarray, " lines"]:
        bends, directions = np.linalg.eigh(_pair_scores(tested[rows], residuals[rows, :1])[..., 0])
        return directions[:, np.abs(bends).argmax()].astype(np.float32)

    def build() -> np.ndarray:
        total = lines @ direction(np.s_[:])
        waves = cosines(ranked(total, sample), range(1, _INDEX_WAVES + 1))
        return np.hstack([waves, lines * total[:, None]])

    square = (tested[1::2] @ direction(np.s_[::2]))[:, None] ** 2
    terms = (square - square.mean()) * residuals[1::2]
    z = terms.sum(axis=0) / np.sqrt((terms**2).sum(axis=0)).clip(1e-6)
    block = Block(joined(covariates.line_sources[:count]), build, companions=count)
    return listed([(block, z[None])])


def _pair_scores(
    lines: Float[np.ndarray, "sample lines"], residuals: Residuals, times: np.ndarray | float = 1.0
) -> Float[np.ndarray, "lines lines targets"]:
    """The z-score of each product of two lines and `times`."""
    scaled = lines.T * times
    size = np.sqrt(np.maximum(scaled**2 @ lines**2, len(lines) / 10))
    return np.stack([(scaled * r) @ lines / size for r in residuals.T], axis=-1)


def _multiplied(
    lines: np.ndarray, first: np.ndarray | list[int], second: np.ndarray | list[int]
) -> Float[np.ndarray, "rows columns"]:
    return lines[:, first] * lines[:, second]
