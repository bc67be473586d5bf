"""A sparse Bayesian GLM over polynomials and their products, each also crossed with the arm.

Each Newton step screens the whole dictionary, then finds posterior means for the few terms that
matter.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.nuisance.likelihood import Likelihood
from fwpolicy.nuisance.shrinkage import Prior, posterior_means, ridge_variance
from fwpolicy.nuisance.terms import LINEAR, PRODUCT, Terms, arm_blocks

_NEWTON_STEPS, _WEIGHED_STEPS = 5, (0, 2)
_MOST_TERMS = 160
_WORTH_KEEPING = 0.05
_PAIRED_FEATURES = 64
_MOST_IN_FLOAT32 = 20_000


@dataclass(frozen=True)
class SparseGlm:
    """Term t is values[left[t]] × values[right[t]], or values[left[t]] where right[t] is −1.

    The values are those of `Terms`. The intercepts come last.
    """

    left: Int[np.ndarray, " terms"]
    right: Int[np.ndarray, " terms"]
    coefficients: Float[np.ndarray, "terms+1 arms"]

    def predict(self, terms: Terms) -> Float[np.ndarray, "rows arms"]:
        """The linear predictor under every arm."""
        return _columns(terms.values, self.left, self.right) @ self.coefficients


def fit_sparse_glm(terms: Terms, likelihood: Likelihood, known: np.ndarray) -> SparseGlm:
    """`known` has the (term, block) pairs that are fitted first, before any are screened."""
    fit = _Fit(terms, likelihood)
    if len(known):
        fit.active = np.unique(known[:, 0] + len(fit.left) * known[:, 1])
        fit.solve(*likelihood.derivatives(fit.predictor), np.ones(len(fit.active)))
    for step in range(_NEWTON_STEPS):
        gradient, curvature = likelihood.derivatives(fit.predictor)
        model = fit.solve(
            gradient, curvature, fit.choose_terms(gradient, curvature, step in _WEIGHED_STEPS)
        )
    return model


def _columns(
    values: np.ndarray, left: np.ndarray, right: np.ndarray, dtype: type = np.float64
) -> np.ndarray:
    """The terms, and then a column of ones."""
    columns: np.ndarray = np.empty((len(values), len(left) + 1), dtype, order="F")
    for column, first, second in zip(columns.T, left, right, strict=False):
        column[:] = values[:, first] if second < 0 else values[:, first] * values[:, second]
    columns[:, -1] = 1
    return columns


class _Fit:
    """A fit in progress, on rows sorted by arm. An unknown is a (block, candidate) pair."""

    def __init__(self, terms: Terms, likelihood: Likelihood) -> None:
        self.terms, self.values, self.likelihood = terms, terms.values, likelihood
        self.arm, self.spans, self.start = likelihood.arm, likelihood.spans, likelihood.start
        self.blocks, self.predictor = arm_blocks(len(self.spans)), self.start[self.arm]
        residual = likelihood.response - likelihood.means[self.arm]
        features = self._strongest_features(likelihood.weights * residual)
        self.paired = self.values[:, features]
        first, second = (features[side] for side in np.triu_indices(len(features), 1))
        self.left = np.append(np.arange(self.values.shape[1]), first)
        self.right = np.append(np.full(self.values.shape[1], -1), second)
        self.kind = np.concatenate([terms.kind, np.full(len(first), PRODUCT)])
        self.prior = Prior(self.kind, terms.feature[self.left], self.right, self.blocks.shape[1])

        self.active, self.shares = (
            np.zeros(0, dtype=int),
            np.empty((len(self.spans), len(self.left))),
        )
        self.evidence, self.variance = np.zeros((2, 0)), np.zeros(0)

    def solve(self, gradient: np.ndarray, curvature: np.ndarray, variance: np.ndarray) -> SparseGlm:
        """One Newton step in the active unknowns, from those prior variances."""
        block, candidate = np.divmod(self.active, len(self.left))
        distinct, position = np.unique(candidate, return_inverse=True)
        left, right = self.left[distinct], self.right[distinct]
        # Only a response that may be all but free of noise needs sums in float64.
        dtype = np.float32 if curvature.sum() < _MOST_IN_FLOAT32 else np.float64
        columns = _columns(self.values, left, right, dtype)
        # The last unknowns are the arms' intercepts, as departures from `start`.
        position = np.append(position, np.full(len(self.spans), len(distinct)))
        loadings = np.column_stack([self.blocks[:, block], np.eye(len(self.spans))])

        target = gradient + curvature * (self.predictor - self.start[self.arm])
        gram, moment = np.zeros((len(position),) * 2), np.zeros(len(position))
        for span, loading in zip(self.spans, loadings, strict=True):
            scaled = columns[span] * np.sqrt(curvature[span, None], dtype=dtype)
            products = (scaled.T @ scaled)[position][:, position]
            gram += products * np.outer(loading, loading)
            moment += (target[span].astype(dtype) @ columns[span])[position] * loading
        solution, self.variance, self.evidence = posterior_means(
            gram, moment, variance, self.prior.weights(self.active)
        )

        by_arm = np.zeros((len(distinct) + 1, len(self.spans)))
        np.add.at(by_arm, position, (loadings * solution).T)
        by_arm[-1] += self.start
        fitted = [
            columns[span] @ own.astype(dtype)
            for span, own in zip(self.spans, by_arm.T, strict=True)
        ]
        self.predictor = self.likelihood.towards(self.predictor, np.concatenate(fitted))
        return SparseGlm(left, right, by_arm)

    def choose_terms(self, gradient: np.ndarray, curvature: np.ndarray, weigh: bool) -> np.ndarray:
        """Screen every candidate, keep the best in order of worth, and return their variances.

        Their information changes little from step to step, so only `weigh` finds it afresh.
        """
        upper, sums = ~np.tri(self.paired.shape[1], dtype=bool), np.empty((2, *self.shares.shape))
        for arm, span in enumerate(self.spans):
            values, paired = self.values[span], self.paired[span]
            along, mass = (each[span].astype(np.float32) for each in (gradient, curvature))
            sums[0, arm] = np.append(along @ values, ((paired.T * along) @ paired)[upper])
            if weigh:
                rooted = paired**2 * np.sqrt(mass)[:, None]
                self.shares[arm] = (
                    np.append(mass @ values**2, (rooted.T @ rooted)[upper]) / mass.sum()
                )
            sums[1, arm] = self.shares[arm] * mass.sum()
        score = (self.blocks.T @ sums[0]).ravel()
        information = np.maximum((self.blocks.T**2 @ sums[1]).ravel(), 1e-9)
        score[self.active], information[self.active] = self.evidence
        factor = self.prior.learn(score, information)

        worth, variance = factor * score**2 / information, ridge_variance(factor, information)
        variance[self.active] = self.variance
        worthy = np.flatnonzero(worth > _WORTH_KEEPING)
        self.active = worthy[np.argsort(-worth[worthy])[:_MOST_TERMS]]
        return variance[self.active]

    def _strongest_features(self, residual: np.ndarray) -> np.ndarray:
        """The features that may enter products. Many-levelled categories do not."""
        features = np.flatnonzero(self.terms.kind == LINEAR)
        strength = sum((residual[span] @ self.values[span])[features] ** 2 for span in self.spans)
        return np.sort(features[np.argsort(-strength)[:_PAIRED_FEATURES]])
