"""Grow products round by round, each from those that the model already holds.

A round screens the dictionary under every parent, chooses among the best by stepwise regression,
and moves each step to its best place. With nothing to find, it ends after a round or two.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.interactions.boxes import fit_box, linked
from fwpolicy.nuisance.interactions.cuts import move_cuts
from fwpolicy.nuisance.interactions.dictionary import Dictionary
from fwpolicy.nuisance.interactions.products import Columns, Product, times, without
from fwpolicy.nuisance.interactions.screen import Screen
from fwpolicy.nuisance.interactions.stepwise import select
from fwpolicy.nuisance.likelihood import Likelihood
from fwpolicy.nuisance.terms import arm_blocks

_ROUNDS, _WORTH_ANOTHER_ROUND = 10, 15.0
_MOST_TERMS, _NEW_TERMS = 56, 14
_LEADERS, _RUNNERS_UP = 16, 6
_FEWEST_ROWS = 10
_MOST_IN_BOX = 6
_RIDGE = 0.25

Term = tuple[Product, int]
"""A product, and the block of arms that it acts on."""


def grow_terms(
    dictionary: Dictionary,
    inputs: Float[np.ndarray, "rows inputs"],
    likelihood: Likelihood,
    most_entries: int = 500,
) -> list[Term]:
    """The terms whose evidence outlasts the search for them.

    It reads the strongest features, as far as their entries come to `most_entries`.
    """
    if not dictionary.entries:
        return []
    growth = _Growth(dictionary, inputs, likelihood, most_entries)
    for turn in range(_ROUNDS):
        if growth.round() < _WORTH_ANOTHER_ROUND and (turn or not growth.ahead):
            break
    return list(growth.terms)


class _Growth:
    def __init__(
        self, dictionary: Dictionary, inputs: np.ndarray, likelihood: Likelihood, most_entries: int
    ) -> None:
        self.dictionary, self.likelihood, self.columns = (
            dictionary,
            likelihood,
            Columns(np.asfortranarray(inputs)),
        )
        arms = len(likelihood.spans)
        blocks = np.hstack([arm_blocks(arms), np.eye(arms)[:, : arms > 1]])
        self.loadings = blocks.T[:, likelihood.arm].astype(np.float32)
        self.screen = Screen(dictionary, self.columns, likelihood.spans, blocks)
        self.terms: dict[Term, float] = {}
        self.boxed: list[set[int]] = []
        self.start = self.predictor = likelihood.start[likelihood.arm]
        # Parents outside the model, through which a product is found whose parts are weak alone.
        leaders = self.screen.narrow(*self._derivatives(), most_entries)[:_LEADERS]
        self.ahead = [dictionary.line(entry) for entry in leaders]

    def round(self) -> float:
        """The χ² that the new terms gain, beyond their charges."""
        gradient, curvature = self._derivatives()
        held = [product for product, _ in self.terms]
        shorter = [without(product, k) for product in held for k in range(len(product))]
        parents = list(dict.fromkeys([(), *held, *shorter, *self.ahead]))
        found = self.screen.best(parents, gradient, curvature)
        self.ahead = [side for both in found[:_RUNNERS_UP] for side in _sides(*both[:2])]
        pool = list(
            dict.fromkeys([*self.terms, *self._pool(found), *self._boxes(gradient, curvature)])
        )
        kept, coefficients, gained = self._select(pool, gradient, curvature)

        products, blocks = _split(list(compress(pool, kept)))
        loadings = coefficients[:, None] * self.loadings[blocks]
        moved, change = move_cuts(
            self.dictionary, self.columns, products, loadings, *self._derivatives()
        )
        self.predictor = self.predictor + change
        self.terms = dict(zip(zip(moved, blocks, strict=True), coefficients, strict=True))
        return gained

    def _select(
        self, pool: list[Term], gradient: np.ndarray, curvature: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Refit the predictor, and return what `select` does, for the pool."""
        # The arms' intercepts come first, at no charge.
        arms = len(self.likelihood.spans)
        design = self.columns([()] * arms + [product for product, _ in pool])
        design[:arms] = self.likelihood.arm == np.arange(arms)[:, None]
        for row, (_, block) in zip(design[arms:], pool, strict=True):
            if block:
                row *= self.loadings[block]
        squares, by_row = design * design, [curvature, gradient**2, np.ones_like(gradient)]
        information, sandwich, size = np.stack(by_row) @ squares.T
        typical = np.einsum("ti,ti->t", squares, squares) / (size + 1e-20)
        # With rare events or heavy tails, a few rows must not pass for a subgroup.
        charges = np.array([0.0] * arms + [self.dictionary.charge(product) for product, _ in pool])
        charges *= np.maximum(sandwich / (information + 1e-20), 1)
        charges[arms:][(size <= _FEWEST_ROWS * typical)[arms:]] = np.inf

        scaled = np.multiply(design, np.sqrt(curvature), out=squares)
        gram = scaled @ scaled.T + np.diag(_RIDGE * typical.astype(np.float64) + 1e-9)
        target = gradient + curvature * (self.predictor - self.start).astype(np.float32)
        room = min(_NEW_TERMS, _MOST_TERMS - len(self.terms))
        start = arms + len(self.terms)
        kept, coefficients, gained = select(gram, design @ target, charges, start, room)
        coefficients = coefficients.astype(np.float32)
        fitted = self.start + coefficients @ design[kept]
        self.predictor = self.likelihood.towards(self.predictor, fitted)
        return kept[arms:], coefficients[kept[:arms].sum() :], gained

    def _pool(self, found: list[tuple[Product, Product, int]]) -> Iterator[Term]:
        """The screen's finds, and neighbours that it underrates for being so like a term held."""
        for parent, entry, block in found:
            yield from ((side, block) for side in _sides(parent, entry))
            if parent:
                yield parent, block
        twins = self.dictionary.twins
        for product, block in self.terms:
            yield tuple(sorted(twins.get(factor, factor) for factor in product)), block
            if block:
                yield product, 0

    def _boxes(self, gradient: np.ndarray, curvature: np.ndarray) -> Iterator[Term]:
        """For each new group of linked features, the box that would best replace its terms."""
        uses = {term: {self.dictionary.source[f.column] for f in term[0]} for term in self.terms}
        for group in linked(features for term, features in uses.items() if len(term[0]) > 1):
            if group in self.boxed or len(group) > _MOST_IN_BOX:
                continue
            self.boxed.append(group)
            replaced = [term for term, features in uses.items() if features <= group]
            products, blocks = _split(replaced)
            coefficients = np.array([self.terms[term] for term in replaced])
            fitted = coefficients @ (self.loadings[blocks] * self.columns(products))
            for block in {block for product, block in replaced if len(product) > 1}:
                along = self.loadings[block]
                pull, mass = along * (gradient + curvature * fitted), along**2 * curvature
                if box := fit_box(self.columns.inputs, sorted(group), pull, mass):
                    yield box, block

    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        gradient, curvature = self.likelihood.derivatives(self.predictor)
        return gradient.astype(np.float32), curvature.astype(np.float32)


def _split(terms: list[Term]) -> tuple[list[Product], list[int]]:
    return [product for product, _ in terms], [block for _, block in terms]


def _sides(parent: Product, entry: Product) -> list[Product]:
    """The product, and under a parent the same with its step turned round."""
    turned = tuple(factor.flipped() for factor in entry)
    return [times(parent, side) for side in ([entry, turned] if parent else [entry])]
