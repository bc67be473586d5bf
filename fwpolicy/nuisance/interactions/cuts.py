"""Move each step of a fitted model to the place where the model fits best."""

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.dictionary import BINS, Dictionary, cut_between, to_bins
from fwpolicy.nuisance.interactions.products import Columns, Factor, Product, times, without


def move_cuts(
    dictionary: Dictionary,
    columns: Columns,
    products: list[Product],
    loadings: Float[np.ndarray, "products rows"],
    gradient: np.ndarray,
    curvature: np.ndarray,
) -> tuple[list[Product], Float[np.ndarray, " rows"]]:
    """The products after the moves, and the change in the predictor, Σ loadings × products.

    A cut that several products share moves in all of them at once.
    """
    products, change = list(products), np.zeros_like(gradient)
    steps = (f for product in products for f in product if f.shape and dictionary.graded[f.column])
    for column, cut in dict.fromkeys((step.column, step.cut) for step in steps):
        uses = [
            (t, without(product, k), factor.shape)
            for t, product in enumerate(products)
            for k, factor in enumerate(product)
            if factor.shape and (factor.column, factor.cut) == (column, cut)
        ]
        if not uses:
            continue
        which, rests, shapes = map(list, zip(*uses, strict=True))
        jump = np.array(shapes, np.float32) @ (loadings[which] * columns(rests))
        ranks = columns.inputs[:, column]
        bins, above = to_bins(ranks), ranks > cut
        # What each row gains by lying above the cut rather than below it.
        gains = jump * (gradient + curvature * (jump * (above - np.float32(0.5)) - change))
        held = np.flatnonzero(np.bincount(bins))
        lost = np.bincount(bins, gains, BINS + 1)[held].cumsum()[:-1]
        if not len(lost):
            continue
        best = cut_between(*held[lost.argmin() :][:2])
        moved = (ranks > best).astype(np.float32) - above
        if moved.any():
            change += jump * moved
            for t, rest, shape in uses:
                products[t] = times(rest, (Factor(column, shape, best),))
    return products, change
