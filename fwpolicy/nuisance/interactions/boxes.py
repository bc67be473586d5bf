"""Propose a box in place of terms that blur it, which no change of one term would reach."""

from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.products import ABOVE, BELOW, Factor, Product

_BINS = 32
_SWEEPS = 3
_EDGE = 8.0  # The χ² that an edge must add.
_LOW, _HIGH = np.triu_indices(_BINS + 1, 1)
_CHARGES = _EDGE * ((_LOW > 0) * 1 + (_HIGH < _BINS))


def linked(products: Iterable[set[int]]) -> list[set[int]]:
    """The features of some products, with those that share a feature joined."""
    groups: list[set[int]] = []
    for features in products:
        touched = [group for group in groups if group & features]
        groups = [group for group in groups if not group & features] + [features.union(*touched)]
    return groups


def fit_box(
    inputs: Float[np.ndarray, "rows inputs"],
    features: Sequence[int],
    gradient: np.ndarray,
    curvature: np.ndarray,
) -> Product:
    """The box in those features that stands out most, by moving one feature's range at a time."""
    bins = (np.ceil(inputs.T[features] * _BINS) - 1).clip(0, _BINS - 1).astype(np.intp)
    total = curvature.sum()
    gradient = gradient - curvature * gradient.sum() / total
    inside, ranges = np.ones(bins.shape, dtype=bool), [(0, _BINS)] * len(features)
    for _ in range(_SWEEPS):
        before = list(ranges)
        for k, own in enumerate(bins):
            inside[k] = True
            shifted = (own + 1) * inside.all(axis=0)
            sums = (np.bincount(shifted, v, _BINS + 1).cumsum() for v in (gradient, curvature))
            score, mass = (each[_HIGH] - each[_LOW] for each in sums)
            best = np.argmax(score**2 / (mass * (1 - mass / total) + 1e-3 * total) - _CHARGES)
            ranges[k] = low, high = int(_LOW[best]), int(_HIGH[best])
            inside[k] = (own >= low) & (own < high)
        if ranges == before:
            break
    edges = [
        Factor(feature, shape, edge / _BINS)
        for feature, ends in zip(features, ranges, strict=True)
        for shape, edge in zip((ABOVE, BELOW), ends, strict=True)
        if 0 < edge < _BINS
    ]
    return tuple(sorted(edges))
