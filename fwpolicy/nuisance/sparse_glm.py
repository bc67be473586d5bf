"""A sparse Bayesian GLM over polynomials and products, each also crossed with the arm.

Every coefficient has a spike-and-slab prior whose weights are learned by kind of term. Each
Newton step screens the whole dictionary, then finds posterior means for the few terms that matter:
a term's ridge penalty is set so that it shrinks as its prior would, given all the other terms.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit, logit

from fwpolicy.nuisance.terms import CUBIC, LEVELS, LINEAR, PRODUCT, QUADRATIC, Terms, arm_blocks

_SLABS = np.array([0.0, 0.05, 0.15, 0.45, 1.3]) ** 2
_SLAB_SHARES = np.array([0.15, 0.4, 0.35, 0.1])
# The prior chance that a term matters, by kind: (on all arms alike, on a contrast).
_INCLUSION = {
    LINEAR: (0.3, 0.1),
    QUADRATIC: (0.08, 0.025),
    CUBIC: (0.03, 0.01),
    PRODUCT: (0.02, 0.006),
    LEVELS: (0.4, 0.15),
}
_PRIOR_STRENGTH = 2.0
_NEWTON_STEPS = 6
_SWEEPS = 3
_MOST_TERMS = 160
_WORTH_KEEPING = 0.05
_PRODUCT_FEATURES = 64


@dataclass(frozen=True)
class SparseGlm:
    """Term t is values[left[t]] × values[right[t]], or values[left[t]] where right[t] is −1."""

    left: Int[np.ndarray, " terms"]
    right: Int[np.ndarray, " terms"]
    coefficients: Float[np.ndarray, "terms arms"]
    intercepts: Float[np.ndarray, " arms"]

    def predict(self, terms: Terms) -> Float[np.ndarray, "rows arms"]:
        """The linear predictor under every arm."""
        return _columns(terms.values, self.left, self.right) @ self.coefficients + self.intercepts


def _columns(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    columns = values[:, left]
    products = right >= 0
    columns[:, products] *= values[:, right[products]]
    return columns


def working_residual(
    response: np.ndarray, predictor: np.ndarray, bounded: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The residual, and the slope of the mean in the linear predictor."""
    if not bounded:
        return response - predictor, np.ones_like(predictor)
    mean = expit(predictor)
    return response - mean, np.maximum(mean * (1 - mean), 1e-5)


class _Prior:
    """Mixture weights for every (block, candidate), learned as the evidence comes in."""

    def __init__(self, kind: np.ndarray, left: np.ndarray, right: np.ndarray, blocks: int) -> None:
        kinds = max(kind.max(), PRODUCT) + 1
        self.group = (np.arange(blocks)[:, None] * kinds + kind).ravel()
        chance = np.array(
            [_INCLUSION[min(k, LEVELS)][b > 0] for b in range(blocks) for k in range(kinds)]
        )
        # However wide the study, only a handful of its terms are expected to matter.
        size = np.bincount(self.group, minlength=len(chance))
        usual = np.tile(np.where(np.arange(kinds) == PRODUCT, 45, 10), blocks)
        random_effect = np.tile(np.arange(kinds) >= LEVELS, blocks)
        chance = chance / np.where(random_effect, 1, np.maximum(size / usual, 1) ** 0.75)
        self.start = np.vstack([1 - chance, _SLAB_SHARES[:, None] * chance])
        self.strength = _PRIOR_STRENGTH / chance
        self.mixture = self.start.copy()
        self.left, self.right = np.tile(left, blocks), np.tile(right, blocks)
        self.heredity = np.ones(len(self.group))

    def weights(self, which: np.ndarray | slice) -> np.ndarray:
        weights = self.mixture[:, self.group[which]]
        weights[1:] *= self.heredity[which]
        return weights / weights.sum(axis=0)

    def learn(self, posterior: np.ndarray) -> None:
        """One EM step, then favour terms whose features matter in some other term."""
        groups = len(self.strength)
        found, expected = (
            np.array([np.bincount(self.group, row, groups) for row in weights])
            for weights in (posterior, self.weights(slice(None)))
        )
        self.mixture *= (found + self.strength * self.start) / (
            expected + self.strength * self.mixture
        )
        self.mixture /= self.mixture.sum(axis=0)
        evidence = np.clip(1 - posterior[0], 0, 1) ** 2
        product = self.right >= 0
        features = max(self.left.max(), self.right.max()) + 1
        total = np.bincount(self.left, evidence, features)
        total += np.bincount(self.right[product], evidence[product], features)
        left, right = (
            0.4 + 2.6 * np.clip(total[side] - evidence, 0, 1) for side in (self.left, self.right)
        )
        self.heredity = left * np.where(product, right, 1)


def _shrink(
    score: np.ndarray, information: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior over the slabs, and the factor by which its mean shrinks the estimate."""
    signal = _SLABS[:, None] * information
    factor = signal / (1 + signal)
    exponent = factor * (score**2 / information / 2)
    posterior = prior * np.sqrt(1 - factor) * np.exp(exponent - exponent[-1])
    posterior /= posterior.sum(axis=0)
    return posterior, np.clip((posterior * factor).sum(axis=0), 1e-7, 1 - 1e-9)


def _screen(
    values: np.ndarray, paired: np.ndarray, gradient: np.ndarray, curvature: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's score and information in one arm, without forming the products."""
    gradient, curvature = gradient.astype(np.float32), curvature.astype(np.float32)
    upper = ~np.tri(paired.shape[1], dtype=bool)
    squares = paired**2
    return (
        np.append(gradient @ values, ((paired.T * gradient) @ paired)[upper]),
        np.append(curvature @ values**2, ((squares.T * curvature) @ squares)[upper]),
    )


def fit_sparse_glm(
    terms: Terms, arm: np.ndarray, response: np.ndarray, weights: np.ndarray, bounded: bool
) -> SparseGlm:
    """Fit a logistic (`bounded`) or linear model. An unbounded response has a spread of 2."""
    arms = int(arm.max()) + 1
    blocks = arm_blocks(arms)
    order = np.argsort(arm, kind="stable")
    values, arm, response, weights = (
        terms.values[order],
        arm[order],
        response[order],
        weights[order],
    )
    edges = np.searchsorted(arm, np.arange(arms + 1))
    spans = [slice(*edges[a : a + 2]) for a in range(arms)]

    start = (np.bincount(arm, weights * response) + 0.25) / (np.bincount(arm, weights) + 0.5)
    start = logit(start) if bounded else start
    predictor = start[arm]
    pairable = _pairable(terms, values, spans, weights * (response - response.mean()))
    paired = values[:, pairable]
    first, second = (pairable[side] for side in np.triu_indices(len(pairable), 1))
    left = np.append(np.arange(values.shape[1]), first)
    right = np.append(np.full(values.shape[1], -1), second)
    kind = np.append(terms.kind, np.full(len(first), PRODUCT))
    prior = _Prior(kind, terms.feature[left], right, blocks.shape[1])

    noisy = bounded and np.isin(response, (0, 1)).all()
    active = np.zeros(0, dtype=int)
    cavity = np.zeros((2, 0))
    variance = np.zeros(0)
    for _ in range(_NEWTON_STEPS):
        residual, slope = working_residual(response, predictor, bounded)
        precision = weights if noisy else weights / _dispersion(arm, residual, slope, weights)[arm]
        gradient, curvature = precision * residual, precision * slope
        by_arm = np.array([_screen(values[s], paired[s], gradient[s], curvature[s]) for s in spans])
        score = (blocks.T @ by_arm[:, 0]).ravel()
        information = np.maximum((blocks.T**2 @ by_arm[:, 1]).ravel(), 1e-9)
        score[active], information[active] = cavity
        posterior, factor = _shrink(score, information, prior.weights(slice(None)))
        prior.learn(posterior)

        worth = factor * score**2 / information
        proposed = factor / (1 - factor) / information
        proposed[active] = variance
        active = np.flatnonzero(worth > _WORTH_KEEPING)
        active = active[np.argsort(-worth[active])[:_MOST_TERMS]]
        block, candidate = np.divmod(active, len(left))
        distinct, position = np.unique(candidate, return_inverse=True)
        columns = _columns(values, left[distinct], right[distinct])
        columns = np.column_stack([columns, np.ones(len(arm))])
        # The last `arms` unknowns are the arms' intercepts, as departures from `start`.
        position = np.append(position, np.full(arms, len(distinct)))
        loadings = np.column_stack([blocks[:, block], np.eye(arms)])
        target = gradient + curvature * (predictor - start[arm])
        gram, moment = _normal_equations(columns, position, loadings, spans, curvature, target)
        solution, variance, cavity = _propagate(
            gram, moment, proposed[active], prior.weights(active)
        )
        coefficients = np.zeros((columns.shape[1], arms))
        np.add.at(coefficients, position, (loadings * solution).T)
        step = (columns @ coefficients + start)[np.arange(len(arm)), arm] - predictor
        predictor = predictor + (np.clip(step, -2, 2) if bounded else step)
    return SparseGlm(left[distinct], right[distinct], coefficients[:-1], coefficients[-1] + start)


def _pairable(
    terms: Terms, values: np.ndarray, spans: list[slice], residual: np.ndarray
) -> np.ndarray:
    """The features that may enter products: all but many-levelled ones, the strongest if many."""
    features = np.flatnonzero(terms.kind == LINEAR)
    if len(features) <= _PRODUCT_FEATURES:
        return features
    strength = sum(
        ((residual[s] - residual[s].mean()) @ values[s][:, features]) ** 2 for s in spans
    )
    return np.sort(features[np.argsort(-strength)[:_PRODUCT_FEATURES]])


def _dispersion(
    arm: np.ndarray, residual: np.ndarray, slope: np.ndarray, weights: np.ndarray
) -> Float[np.ndarray, " arms"]:
    """Each arm's noise, pulled towards the common noise by ten rows' worth."""
    squares, scale = np.bincount(arm, weights * residual**2), np.bincount(arm, weights * slope)
    pull = 10 / len(arm)
    return np.maximum((squares + pull * squares.sum()) / (scale + pull * scale.sum()), 1e-6)


def _normal_equations(
    columns: np.ndarray,
    position: np.ndarray,
    loadings: np.ndarray,
    spans: list[slice],
    curvature: np.ndarray,
    target: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    gram, moment = np.zeros((len(position),) * 2), np.zeros(len(position))
    for span, loading in zip(spans, loadings, strict=True):
        scaled = columns[span] * np.sqrt(curvature[span, None])
        gram += (scaled.T @ scaled)[np.ix_(position, position)] * np.outer(loading, loading)
        moment += (target[span] @ columns[span])[position] * loading
    return gram, moment


def _propagate(
    gram: np.ndarray, moment: np.ndarray, variance: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Posterior means, each term's ridge variance, and its evidence given the other terms."""
    count = len(variance)
    for sweep in range(_SWEEPS + 1):
        penalty = np.append(1 / variance, np.full(len(moment) - count, 0.1))
        covariance = np.linalg.inv(gram + np.diag(penalty))
        solution = covariance @ moment
        spread = covariance.diagonal()[:count]
        score, information = solution[:count] / spread, np.maximum(1 / spread - 1 / variance, 1e-9)
        if sweep < _SWEEPS:
            factor = _shrink(score, information, prior)[1]
            variance = np.sqrt(variance * factor / (1 - factor) / information)
    return solution, variance, np.array([score, information])
