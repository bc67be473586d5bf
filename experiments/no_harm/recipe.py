"""The paper's methods: Naive, No-Harm (u) and No-Harm (w), by each estimator, reward and cost."""

from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression

from experiments.no_harm.outcomes import COSTS, REWARDS, realise
from experiments.runner import Rows
from fwpolicy.steps import ESTIMATORS, Criterion, Observations, optimise_logistic, published_scores

NAIVE, WITH_U, WITH_W = METHODS = ("Naive", "No-Harm (u)", "No-Harm (w)")

_FOLDS = 5
_LEAST_CHANCE = 0.01


def logistic_nuisances(X: np.ndarray, treatment: np.ndarray, outcome: np.ndarray) -> Observations:
    """Cross-fitted ridge logistic models (the paper's appendix C), with the propensity clipped."""
    fold = np.empty(len(X), dtype=int)
    fold[np.lexsort([outcome, treatment])] = np.arange(len(X)) % _FOLDS

    def predict(target: np.ndarray, usable: np.ndarray) -> np.ndarray:
        chance = np.empty(len(X))
        for j in range(_FOLDS):
            taught, asked = usable & (fold != j), fold == j
            if np.ptp(target[taught]) == 0:
                chance[asked] = target[taught][0]
                continue
            model = LogisticRegression(solver="newton-cholesky").fit(X[taught], target[taught])
            chance[asked] = model.predict_proba(X[asked])[:, 1]
        return chance

    means = np.column_stack([predict(outcome, treatment == arm) for arm in (0, 1)])
    treated = predict(treatment, np.full(len(X), True)).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    chances = np.column_stack([1 - treated, treated])
    return Observations(outcome.astype(float), True, treatment, means, chances, np.ones(len(X)))


def run_recipe(name: str, seed: int) -> Rows:
    """All ninety policies of one realisation, from shared nuisances and in one optimisation."""
    drawn = realise(name, seed)
    seen = logistic_nuisances(drawn.X, drawn.treatment, drawn.outcome)
    cells = list(product(ESTIMATORS, REWARDS, COSTS, METHODS))
    benefits, harms, maxima = [], [], []
    for estimator, objective, cost, method in cells:
        reward = Criterion("outcome", rho=REWARDS[objective], offset=-cost)
        hurt = Criterion("outcome", "w" if method == WITH_W else "u")
        benefits.append(published_scores(reward, seen, estimator))
        harms.append(published_scores(hurt, seen, estimator))
        maxima.append(np.inf if method == NAIVE else drawn.max_harm)
    rules = optimise_logistic(
        drawn.X, np.array(benefits), np.array(harms), np.array(maxima), seen.weights
    )
    return [
        {"estimator": estimator, "objective": objective, "cost": cost, "method": method}
        | drawn.score(rule.chances(drawn.X)[:, 0], REWARDS[objective], cost)
        for (estimator, objective, cost, method), rule in zip(cells, rules, strict=True)
    ]
