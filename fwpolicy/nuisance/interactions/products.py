"""Products of factors, each of which is a step or a straight line in one input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

BELOW, LINE, ABOVE = -1, 0, 1


class Factor(NamedTuple):
    """x ≤ cut, x − cut or x > cut, by its `shape`, for the input x in that `column`."""

    column: int
    shape: int
    cut: float

    def flipped(self) -> "Factor":
        return Factor(self.column, -self.shape, self.cut)


Product = tuple[Factor, ...]
"""Its factors are sorted, and the empty product is 1."""


def times(first: Product, second: Product) -> Product:
    """Of two steps that face the same way in one input, only the stricter is kept."""
    kept: list[Factor] = []
    for factor in sorted(first + second):
        if kept and factor.shape and kept[-1][:2] == factor[:2]:
            kept[-1] = factor if factor.shape == ABOVE else kept[-1]
        else:
            kept.append(factor)
    return tuple(kept)


def without(product: Product, place: int) -> Product:
    return product[:place] + product[place + 1 :]


class Columns:
    """The values of products at some rows. Each factor is worked out once."""

    def __init__(self, inputs: Float[np.ndarray, "rows inputs"]) -> None:
        self.inputs = inputs
        self.factors: dict[Factor, np.ndarray] = {}

    def __call__(self, products: Sequence[Product]) -> Float[np.ndarray, "products rows"]:
        values = np.empty((len(products), len(self.inputs)), self.inputs.dtype)
        for row, product in zip(values, products, strict=True):
            row[:] = self._factor(product[0]) if product else 1
            for factor in product[1:]:
                row *= self._factor(factor)
        return values

    def _factor(self, factor: Factor) -> np.ndarray:
        if factor not in self.factors:
            place, shape, cut = factor  # A loaded one is a plain tuple.
            column = self.inputs[:, place]
            if shape == LINE:
                self.factors[factor] = column - cut
            else:
                self.factors[factor] = column > cut if shape == ABOVE else column <= cut
        return self.factors[factor]
