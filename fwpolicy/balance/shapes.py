"""Blocks for what a smooth additive model misses: wiggles, cycles and surfaces."""

from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.fft import rfft

from fwpolicy.balance.blocks import Block, Family, Residuals, joined, level_sums, listed, outer
from fwpolicy.balance.covariates import Covariates, Curve

_BINS = 256
_RESOLUTIONS = (4, 12, 36, 108)
_ROWS_PER_WAVE = 20
_GRID, _FINE_GRID, _OVERSAMPLING, _HARMONICS = 1024, 8192, 4, 5
_FEW_CURVES = 32
_SURFACE_WAVES, _MOST_SURFACE_TERMS = (3, 6, 10), 96


def waves(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Cosines of a number's rank, at several resolutions, and one slow cosine of every number."""
    curves, sample = covariates.curves, covariates.sample
    counts = [count for count in _RESOLUTIONS if count * _ROWS_PER_WAVE <= len(sample)]
    if not curves or not counts:
        return []
    table = cosines((np.arange(_BINS) + 0.5) / _BINS, range(1, counts[-1] + 1))
    scores = []
    for curve in curves:
        bins = (curve.ranks[sample] * _BINS).astype(int).clip(0, _BINS - 1)
        scores.append(table.T @ level_sums(bins, _BINS, residuals) / np.sqrt(len(sample)))
    own = [
        (Block(curve.sources, partial(cosines, curve.ranks, range(1, count + 1))), z[:count])
        for curve, z in zip(curves, scores, strict=True)
        for count in counts
    ]

    def across(wave: int) -> np.ndarray:
        return np.hstack([cosines(curve.ranks, range(wave, wave + 1)) for curve in curves])

    every = joined(curve.sources for curve in curves)
    slow = [(Block(every, partial(across, k + 1)), np.array(scores)[:, k]) for k in range(3)]
    return listed(own) + listed(slow)


def cycles(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """The peaks of a periodogram on a number's own scale: a season, a weekday or a night shift."""
    sample, found, products, searched = covariates.sample, [], [], 0
    for curve in covariates.curves:
        grid = _FINE_GRID if curve.dates or len(covariates.curves) <= _FEW_CURVES else _GRID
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
        return Block(found[i][0].sources, partial(_cycle, *found[i]), companions=2 * _HARMONICS)

    return [Family(np.array(products), np.full(len(found), 2), block, searched)]


def surfaces(covariates: Covariates, residuals: Residuals) -> list[Family]:
    """Products of the cosines of two ranks, as for places on a map."""
    curves = covariates.curves[: _MOST_SURFACE_TERMS // 2]
    count = min(_SURFACE_WAVES[-1], _MOST_SURFACE_TERMS // max(len(curves), 1))
    if len(curves) < 2:
        return []
    terms = np.hstack([cosines(c.ranks[covariates.sample], range(1, count + 1)) for c in curves])
    z = np.stack([(terms.T * r) @ terms for r in residuals.T], axis=-1) / np.sqrt(len(terms))
    first, second = np.triu_indices(len(curves), 1)
    each = outer(z.reshape(len(curves), count, len(curves), count, -1)[first, :, second])

    def block(order: int, i: int) -> Block:
        pair = curves[first[i]], curves[second[i]]

        def build() -> np.ndarray:
            one, other = (cosines(curve.ranks, range(1, order + 1)) for curve in pair)
            return np.hstack([(one[:, :, None] * other[:, None]).reshape(len(one), -1), one, other])

        return Block(pair[0].sources + pair[1].sources, build, companions=2 * order)

    return [
        Family(each[:, :k, :k].sum(axis=(1, 2)), np.full(len(first), k * k), partial(block, k))
        for k in sorted({min(waves, count) for waves in _SURFACE_WAVES})
    ]


def cosines(ranks: np.ndarray, waves: range) -> Float[np.ndarray, "rows waves"]:
    return 2**0.5 * np.cos(np.outer(np.pi * ranks.astype(np.float32), np.array(waves, np.float32)))


def _cycle(curve: Curve, frequency: float) -> Float[np.ndarray, "rows columns"]:
    """The cycle's first harmonics, and a drift that makes up for an error in its frequency."""
    turn = np.exp(2j * np.pi * frequency * np.outer(curve.values, range(1, _HARMONICS + 1)))
    turn = np.column_stack([turn, turn[:, 0] * curve.values.clip(-3, 3)])
    return turn.astype(np.complex64).view(np.float32)
