"""A sparse Bayesian GLM over polynomials, products and boxes, each also crossed with the arm.

Each Newton step screens the whole dictionary, then finds posterior means for the few terms that
matter. Boxes join the dictionary only once a search finds clear evidence for them.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit, logit

from fwpolicy.nuisance.boxes import Box, BoxSearch, inside
from fwpolicy.nuisance.shrinkage import Prior, penalised, posterior_means, ridge_variance
from fwpolicy.nuisance.terms import BOX, CUBIC, LINEAR, PRODUCT, QUADRATIC, Terms, arm_blocks

MOST_BOXES = 6
_NEWTON_STEPS = 5
_MOST_TERMS = 160
_WORTH_KEEPING = 0.05
_PAIRED_FEATURES = 64
_DISCOUNTED_TERMS = 16
_CLEAR_BOX = 10.0
_BOX_HEIGHT = 2.0
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class SparseGlm:
    """Term t is values[left[t]] × values[right[t]], or values[left[t]] where right[t] is −1.

    The values are those of `Terms`, and then one column for each box. The intercepts come last.
    """

    boxes: tuple[Box, ...]
    left: Int[np.ndarray, " terms"]
    right: Int[np.ndarray, " terms"]
    coefficients: Float[np.ndarray, "terms+1 arms"]

    def predict(self, terms: Terms) -> Float[np.ndarray, "rows arms"]:
        """The linear predictor under every arm."""
        values = _with_boxes(terms, self.boxes)
        return _columns(values, self.left, self.right) @ self.coefficients


def fit_sparse_glm(
    terms: Terms, arm: np.ndarray, response: np.ndarray, weights: np.ndarray, bounded: bool
) -> SparseGlm:
    """Fit a logistic (`bounded`) or linear model. An unbounded response has a spread of 2."""
    order = np.argsort(arm, kind="stable")
    fit = _Fit(terms.take(order), arm[order], response[order], weights[order], bounded)
    for _ in range(_NEWTON_STEPS):
        model = fit.step()
    while len(fit.boxes) < MOST_BOXES and not fit.is_exact() and fit.add_box():
        for _ in range(3):
            model = fit.step()
    return model


def working_residual(
    response: np.ndarray, predictor: np.ndarray, bounded: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The residual, and the slope of the mean in the linear predictor."""
    if not bounded:
        return response - predictor, np.ones_like(predictor)
    mean = expit(predictor)
    return response - mean, np.maximum(mean * (1 - mean), 1e-5)


def _with_boxes(terms: Terms, boxes: tuple[Box, ...]) -> np.ndarray:
    """In column order, since every Newton step picks out some of the columns."""
    rows, count = terms.values.shape
    values = np.zeros((rows, count + MOST_BOXES), dtype=terms.values.dtype, order="F")
    values[:, :count] = terms.values
    for slot, box in enumerate(boxes, start=count):
        values[:, slot] = _BOX_HEIGHT * inside(box, terms.bins)
    return values


def _columns(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The terms in float64, and then a column of ones."""
    columns = np.empty((len(values), len(left) + 1), order="F")
    for column, first, second in zip(columns.T, left, right, strict=False):
        column[:] = values[:, first] if second < 0 else values[:, first] * values[:, second]
    columns[:, -1] = 1
    return columns


class _Fit:
    """A fit in progress, on rows sorted by arm. An unknown is a (block, candidate) pair."""

    def __init__(
        self,
        terms: Terms,
        arm: np.ndarray,
        response: np.ndarray,
        weights: np.ndarray,
        bounded: bool,
    ) -> None:
        self.terms, self.arm, self.response, self.weights = terms, arm, response, weights
        self.bounded, self.binary = bounded, bounded and np.isin(response, (0, 1)).all()
        self.blocks = arm_blocks(arm[-1] + 1)
        edges = np.searchsorted(arm, np.arange(arm[-1] + 2))
        self.spans = [slice(*edges[a : a + 2]) for a in range(arm[-1] + 1)]
        means = (np.bincount(arm, weights * response) + 0.25) / (np.bincount(arm, weights) + 0.5)
        self.start = logit(means) if bounded else means
        self.predictor = self.start[arm]

        self.boxes: tuple[Box, ...] = ()
        self.values = _with_boxes(terms, ())
        features = self._strongest_features(weights * (response - means[arm]))
        self.paired = self.values[:, features]
        self.search = BoxSearch.over(terms.bins, features) if len(features) else None
        first, second = (features[side] for side in np.triu_indices(len(features), 1))
        self.left = np.append(np.arange(self.values.shape[1]), first)
        self.right = np.append(np.full(self.values.shape[1], -1), second)
        self.kind = np.concatenate([terms.kind, [BOX] * MOST_BOXES, np.full(len(first), PRODUCT)])
        feature = np.append(terms.feature, [-1] * MOST_BOXES)[self.left]
        self.prior = Prior(self.kind, feature, self.right, self.blocks.shape[1])

        self.active, self.forced = np.zeros(0, dtype=int), np.zeros(0, dtype=int)
        self.evidence, self.variance = np.zeros((2, 0)), np.zeros(0)

    def step(self) -> SparseGlm:
        gradient, curvature = self._derivatives()
        variance = self._choose_terms(gradient, curvature)
        block, candidate = np.divmod(self.active, len(self.left))
        distinct, position = np.unique(candidate, return_inverse=True)
        left, right = self.left[distinct], self.right[distinct]
        self.columns = _columns(self.values, left, right)
        # The last unknowns are the arms' intercepts, as departures from `start`.
        self.position = np.append(position, np.full(len(self.spans), len(distinct)))
        self.loadings = np.column_stack([self.blocks[:, block], np.eye(len(self.spans))])

        target = gradient + curvature * (self.predictor - self.start[self.arm])
        self.gram, moment = np.zeros((len(self.position),) * 2), np.zeros(len(self.position))
        for span, loading in zip(self.spans, self.loadings, strict=True):
            scaled = self.columns[span] * np.sqrt(curvature[span, None])
            products = (scaled.T @ scaled)[self.position][:, self.position]
            self.gram += products * np.outer(loading, loading)
            moment += (target[span] @ self.columns[span])[self.position] * loading
        self.solution, self.variance, self.evidence = posterior_means(
            self.gram, moment, variance, self.prior.weights(self.active)
        )

        change = self.start[self.arm] + self._combine(self.solution[:, None])[:, 0] - self.predictor
        self.predictor = self.predictor + (change.clip(-2, 2) if self.bounded else change)
        self.by_arm = by_arm = np.zeros((len(distinct) + 1, len(self.spans)))
        np.add.at(by_arm, self.position, (self.loadings * self.solution).T)
        return SparseGlm(self.boxes, left, right, np.vstack([by_arm[:-1], by_arm[-1] + self.start]))

    def is_exact(self) -> bool:
        """Whether what is left to explain is too small, beside the contrasts, to reorder anyone."""
        if self.bounded or len(self.spans) == 1:
            return False
        contrasts = self.columns @ (self.by_arm[:, 1:] - self.by_arm[:, :1])
        return bool(np.var(self.response - self.predictor) < _NEGLIGIBLE * contrasts.var(0).min())

    def add_box(self) -> bool:
        """Add the box that would most improve the fit, if the evidence for it is clear."""
        if self.search is None:
            return False
        gradient, curvature = self._derivatives()
        kept = np.arange(len(self.position))
        kept = kept[(kept < _DISCOUNTED_TERMS) | (kept >= len(self.active))]
        precision = penalised(self.gram, self.variance)[np.ix_(kept, kept)]
        whiten = np.zeros((len(self.position), len(kept)))
        whiten[kept] = np.linalg.inv(np.linalg.cholesky(precision)).T
        known = self._combine(whiten)
        # Polynomials blur a box, so it is also sought in the signal that they have taken up.
        curved = np.isin(self.kind[self.active % len(self.left)], (QUADRATIC, CUBIC, PRODUCT))
        curved = np.append(curved, np.zeros(len(self.spans)))
        restored = gradient + curvature * self._combine((curved * self.solution)[:, None])[:, 0]

        eager = replace(self.search, charge=self.search.charge / 2)
        found = []
        for loading in self.blocks.T[:, self.arm]:
            table = _box_table(loading, gradient, curvature, known)
            found.append(self.search.grow(table))
            level = loading[:, None] / np.sqrt(curvature @ loading**2)
            value, blurred = eager.grow(_box_table(loading, restored, curvature, level))
            if value > _CLEAR_BOX and len(blurred) > 1:
                found.append(self.search.grow(table, blurred))
        value, box = max(found)
        if value <= _CLEAR_BOX or set(box) in map(set, self.boxes):
            return False
        slot = self.terms.values.shape[1] + len(self.boxes)
        self.forced = slot + len(self.left) * np.arange(self.blocks.shape[1])
        self.boxes = (*self.boxes, box)
        self.values = _with_boxes(self.terms, self.boxes)
        return True

    def _combine(self, unknowns: Float[np.ndarray, "unknowns k"]) -> Float[np.ndarray, "rows k"]:
        """The design matrix times `unknowns`."""
        gather = np.eye(self.columns.shape[1])[:, self.position]
        by_arm = zip(self.spans, self.loadings, strict=True)
        return np.vstack([self.columns[s] @ (gather * loading @ unknowns) for s, loading in by_arm])

    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the log-likelihood in its linear predictor."""
        residual, slope = working_residual(self.response, self.predictor, self.bounded)
        precision = self.weights
        if not self.binary:
            # Each arm has its own noise, pulled towards the common one by ten rows' worth.
            squares, scale = (np.bincount(self.arm, precision * v) for v in (residual**2, slope))
            pull = 10 / len(self.arm)
            noise = (squares + pull * squares.sum()) / (scale + pull * scale.sum())
            precision = precision / np.maximum(noise, 1e-5)[self.arm]
        return precision * residual, precision * slope

    def _choose_terms(self, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Screen every candidate, keep the best in order of worth, and return their variances."""
        upper = ~np.tri(self.paired.shape[1], dtype=bool)
        sums = np.empty((2, len(self.spans), len(self.left)))
        for arm, span in enumerate(self.spans):
            values, paired = self.values[span], self.paired[span]
            for total, by_row in zip(sums, (gradient, curvature), strict=True):
                along = by_row[span].astype(np.float32)
                total[arm] = np.append(along @ values, ((paired.T * along) @ paired)[upper])
                values, paired = values**2, paired**2
        score = (self.blocks.T @ sums[0]).ravel()
        information = np.maximum((self.blocks.T**2 @ sums[1]).ravel(), 1e-9)
        score[self.active], information[self.active] = self.evidence
        factor = self.prior.learn(score, information)

        worth, variance = factor * score**2 / information, ridge_variance(factor, information)
        variance[self.active] = self.variance
        worth[self.forced], variance[self.forced] = np.inf, 0.1
        self.forced = self.forced[:0]
        worthy = np.flatnonzero(worth > _WORTH_KEEPING)
        self.active = worthy[np.argsort(-worth[worthy])[:_MOST_TERMS]]
        return variance[self.active]

    def _strongest_features(self, residual: np.ndarray) -> np.ndarray:
        """The features that may enter products and boxes. Many-levelled categories do not."""
        features = np.flatnonzero(self.terms.kind == LINEAR)
        strength = sum((residual[span] @ self.values[span])[features] ** 2 for span in self.spans)
        return np.sort(features[np.argsort(-strength)[:_PAIRED_FEATURES]])


def _box_table(
    loading: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, known: np.ndarray
) -> np.ndarray:
    along = loading * gradient
    sums = [loading != 0, along, along**2, loading**2 * curvature]
    table = np.empty((len(loading), len(sums) + known.shape[1]), dtype=np.float32)
    table[:, : len(sums)] = np.transpose(sums)
    np.multiply((loading * curvature)[:, None], known, out=table[:, len(sums) :])
    return table
