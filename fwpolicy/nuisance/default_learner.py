"""The default model of a response: a search for interactions, then a sparse GLM."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from fwpolicy.nuisance.interactions.dictionary import build_dictionary
from fwpolicy.nuisance.interactions.growth import grow_terms
from fwpolicy.nuisance.interactions.products import LINE, Columns, Product
from fwpolicy.nuisance.likelihood import Likelihood
from fwpolicy.nuisance.sparse_glm import fit_sparse_glm
from fwpolicy.nuisance.terms import Terms, expand
from fwpolicy.study.response import Response
from fwpolicy.study.scales import NO_SCALES, Scales, unit_scores

_MOST_SEARCHED_ROWS = 40_000
_UNKNOWN = 0.02


class DefaultLearner:
    """`sources` has the column that each feature comes from. Without `scales` it reads ranks."""

    averages_folds = True

    def __init__(
        self, features: np.ndarray, sources: np.ndarray, seed: int, scales: Scales = NO_SCALES
    ) -> None:
        self.features, self.sources, self.seed, self.scales = features, sources, seed, scales
        self.dictionary = build_dictionary(features, scales)

    @cached_property
    def ranked(self) -> Terms:
        return expand(self.features, self.sources)

    @cached_property
    def raw(self) -> Terms:
        return expand(self.features, self.sources, self.scales)

    def fit(
        self, rows: np.ndarray, arm: np.ndarray, response: Response, weights: np.ndarray
    ) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
        rows, bounded = rows[np.argsort(arm[rows], kind="stable")], response.bounded
        arm, values, weights = arm[rows], response.values[rows], weights[rows]
        if np.ptp(values) == 0:
            return lambda new: np.full((len(new), arm[-1] + 1), values[0])
        if not bounded:  # Their errors have no limit, and would pass for noise in everyone.
            weights = weights * np.where(self.scales.are_unknown(self.features[rows]), _UNKNOWN, 1)
        weights = weights * weights.sum() / (weights**2).sum()
        centre, scale = (0.0, 1.0) if bounded else (values.mean(), values.std() / 2)
        likelihood = Likelihood(arm, (values - centre) / scale, weights, bounded)
        terms, known = self._find_terms(rows, likelihood)
        glm = fit_sparse_glm(terms(rows), likelihood, known)

        def predict(new: np.ndarray) -> np.ndarray:
            total = glm.predict(terms(new))
            return expit(total) if bounded else centre + scale * total

        return predict

    def _find_terms(
        self, rows: np.ndarray, likelihood: Likelihood
    ) -> tuple[Callable[[np.ndarray], Terms], np.ndarray]:
        """The function from rows to the GLM's terms, and the (term, block) pairs to start from."""
        chosen = likelihood.sample(_MOST_SEARCHED_ROWS, self.seed)
        searched, features = likelihood.at(chosen), self.features[rows[chosen]]
        arms = len(searched.spans)
        by_arm = searched.weights * (searched.arm == np.arange(arms)[:, None])
        raw = self.scales.fit_better(features, unit_scores(searched.response, by_arm))
        polynomials = self.raw if raw else self.ranked

        inputs = self.scales(features)
        grown = grow_terms(self.dictionary, inputs, searched)
        products = list(dict.fromkeys(product for product, _ in grown))
        if all(map(_is_polynomial, products)):
            return polynomials.take, np.zeros((0, 2), dtype=int)
        # A product is held to the range that was seen, and its typical large value becomes 2.
        seen = Columns(inputs)(products)
        low, level, high = (f(seen, axis=1, keepdims=True) for f in (np.min, np.mean, np.max))
        squares = seen * seen
        size = np.sqrt((squares**2).sum(axis=1) / (squares.sum(axis=1) + 1e-20))[:, None] / 2

        def terms(at: np.ndarray) -> Terms:
            values = Columns(self.scales(self.features[at]))(products).clip(low, high)
            return polynomials.take(at).joined((values - level) / (size + 1e-10))

        # The search's last block is control alone, which the GLM makes from its first two.
        known = [
            (len(polynomials.kind) + products.index(product), own)
            for product, block in grown
            for own in ([block] if block <= arms else [0, 1])
        ]
        return terms, np.array(known)


def _is_polynomial(product: Product) -> bool:
    """Whether the GLM has its like already."""
    short = len(product) <= 2 or product == (product[0],) * 3
    return short and all(factor.shape == LINE for factor in product)
