"""Blocks for what a smooth additive model misses: wiggles, cycles, products and surfaces."""

from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.fft import rfft

from fwpolicy.balance.blocks import Block, Family, Residuals, level_sums, listed, outer
from fwpolicy.balance.covariates import Covariates, Curve

_BINS = 256
_RESOLUTIONS = (4, 12, 36, 108)
_ROWS_PER_WAVE = 20
_GRID, _DATE_GRID, _OVERSAMPLING, _HARMONICS = 1024, 8192, 4, 3
_MOST_MULTIPLIED = 256
_SURFACE_WAVES, _MOST_SURFACE_TERMS = (3, 6, 10), 96


def waves(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Cosines of a number's rank, at several resolutions, and one slow cosine of every number."""
    curves, sample = covariates.curves, covariates.sample
    counts = [count for count in _RESOLUTIONS if count * _ROWS_PER_WAVE <= len(sample)]
    if not curves or not counts:
        return []
    table = _cosines((np.arange(_BINS) + 0.5) / _BINS, range(1, counts[-1] + 1))
    scores = []
    for curve in curves:
        bins = (curve.ranks[sample] * _BINS).astype(int).clip(0, _BINS - 1)
        scores.append(table.T @ level_sums(bins, _BINS, residuals) / np.sqrt(len(sample)))
    own = [
        (Block(curve.sources, partial(_cosines, curve.ranks, range(1, count + 1))), z[:count])
        for curve, z in zip(curves, scores, strict=True)
        for count in counts
    ]

    def across(wave: int) -> np.ndarray:
        return np.hstack([_cosines(curve.ranks, range(wave, wave + 1)) for curve in curves])

    every = tuple(sorted({i for curve in curves for i in curve.sources}))
    slow = [(Block(every, partial(across, k + 1)), np.array(scores)[:, k]) for k in range(3)]
    return listed(own) + listed(slow)


def cycles(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """The peaks of a periodogram on a number's own scale: a season, a weekday or a night shift."""
    sample, found, products, searched = covariates.sample, [], [], 0
    for curve in covariates.curves:
        grid = _DATE_GRID if curve.dates else _GRID
        low, high = np.quantile(curve.values[sample[:5000]], [0.002, 0.998])
        if high <= low:
            continue
        position = (curve.values[sample] - low) / (high - low)
        bins = np.rint(position * grid).astype(int) % (grid * _OVERSAMPLING)
        spectrum = rfft(level_sums(bins, grid * _OVERSAMPLING, residuals).T)
        spectrum = spectrum[:, : spectrum.shape[1] * 2 // 3]
        for peak in np.abs(spectrum).argmax(axis=1):
            z = spectrum[:, peak] * np.sqrt(2 / len(sample))
            products.append(outer(z.real) + outer(z.imag))
            found.append((curve, peak / _OVERSAMPLING / (high - low)))
        searched += grid
    if not found:
        return []

    def block(i: int) -> Block:
        return Block(found[i][0].sources, partial(_cycle, *found[i]))

    return [Family(np.array(products), np.full(len(found), 2), block, searched)]


def products(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Two linear terms multiplied: each pair, one term with all the others, and all the pairs."""
    lines, sources = covariates.lines[:, :_MOST_MULTIPLIED], covariates.line_sources
    tested = lines[covariates.sample]
    count = tested.shape[1]
    if count < 2:
        return []
    squares = tested**2
    size = np.sqrt(np.maximum(squares.T @ squares, len(tested) / 10))
    z = np.stack([(tested.T * r) @ tested / size for r in residuals.T], axis=-1)
    first, second = np.triu_indices(count)
    every = tuple(sorted({i for each in sources[:count] for i in each}))

    def pair(i: int) -> Block:
        j, k = first[i], second[i]
        return Block(sources[j] + sources[k], lambda: lines[:, [j]] * lines[:, [k]])

    return [
        Family(outer(z[first, second]), np.ones(len(first), int), pair),
        *listed([(Block(every, partial(_times, lines, j)), z[j]) for j in range(count)]),
        *listed([(Block(every, lambda: lines[:, first] * lines[:, second]), z[first, second])]),
    ]


def surfaces(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Products of the cosines of two ranks, as for places on a map."""
    curves = covariates.curves[: _MOST_SURFACE_TERMS // 2]
    count = min(_SURFACE_WAVES[-1], _MOST_SURFACE_TERMS // max(len(curves), 1))
    if len(curves) < 2:
        return []
    terms = np.hstack([_cosines(c.ranks[covariates.sample], range(1, count + 1)) for c in curves])
    z = np.stack([(terms.T * r) @ terms for r in residuals.T], axis=-1) / np.sqrt(len(terms))
    first, second = np.triu_indices(len(curves), 1)
    each = outer(z.reshape(len(curves), count, len(curves), count, -1)[first, :, second])

    def block(order: int, i: int) -> Block:
        pair = curves[first[i]], curves[second[i]]

        def build() -> np.ndarray:
            one, other = (_cosines(curve.ranks, range(order + 1)) for curve in pair)
            return (one[:, :, None] * other[:, None]).reshape(len(one), -1)

        return Block(pair[0].sources + pair[1].sources, build)

    return [
        Family(each[:, :k, :k].sum(axis=(1, 2)), np.full(len(first), k * k), partial(block, k))
        for k in sorted({min(waves, count) for waves in _SURFACE_WAVES})
    ]


def _cosines(ranks: np.ndarray, waves: range) -> Float[np.ndarray, "rows waves"]:
    return 2**0.5 * np.cos(np.outer(np.pi * ranks.astype(np.float32), np.array(waves, np.float32)))


def _cycle(curve: Curve, frequency: float) -> Float[np.ndarray, "rows columns"]:
    """The cycle's first harmonics, and a drift that makes up for an error in its frequency."""
    turn = np.exp(2j * np.pi * frequency * np.outer(curve.values, range(1, _HARMONICS + 1)))
    turn = np.column_stack([turn, turn[:, 0] * curve.values.clip(-3, 3)])
    return np.hstack([turn.real, turn.imag], dtype=np.float32)


def _times(lines: np.ndarray, j: int) -> np.ndarray:
    return lines * lines[:, [j]]
