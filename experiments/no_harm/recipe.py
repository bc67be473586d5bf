"""The paper's methods: Naive, No-Harm (u) and No-Harm (w), by each estimator, reward and cost."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from experiments.no_harm.outcomes import COSTS, REWARDS, Realisation, realise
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


class Problems(NamedTuple):
    """For each cell (estimator, reward, cost, method): every row's two scores, and the limit."""

    cells: list[tuple[str, str, float, str]]
    benefits: np.ndarray
    harms: np.ndarray
    maxima: np.ndarray


def run_recipe(name: str, seed: int) -> Rows:
    """All ninety policies of one realisation, from shared nuisances and in one optimisation."""
    drawn = realise(name, seed)
    seen = logistic_nuisances(drawn.X, drawn.treatment, drawn.outcome)
    problems = pose(seen, drawn.max_harm, COSTS)
    return score_cells(drawn, problems, solve_exactly(drawn.X, problems))


def pose(seen: Observations, max_harm: float, costs: Sequence[float]) -> Problems:
    cells = list(product(ESTIMATORS, REWARDS, costs, METHODS))
    benefits, harms, maxima = [], [], []
    for estimator, objective, cost, method in cells:
        reward = Criterion("outcome", rho=REWARDS[objective], offset=-cost)
        hurt = Criterion("outcome", "w" if method == WITH_W else "u")
        benefits.append(published_scores(reward, seen, estimator)[:, 0])
        harms.append(published_scores(hurt, seen, estimator)[:, 0])
        maxima.append(np.inf if method == NAIVE else max_harm)
    return Problems(cells, *map(np.array, (benefits, harms, maxima)))


def solve_exactly(X: np.ndarray, problems: Problems) -> np.ndarray:
    """Each problem's chances of treatment, at a local maximum of the paper's equation 2."""
    scores = problems.benefits[..., None], problems.harms[..., None]
    rules = optimise_logistic(X, *scores, problems.maxima, np.ones(len(X)))
    return np.array([rule.chances(X)[:, 0] for rule in rules])


def score_cells(drawn: Realisation, problems: Problems, chances: np.ndarray) -> Rows:
    return [
        {"estimator": estimator, "objective": objective, "cost": cost, "method": method}
        | drawn.score(chance, REWARDS[objective], cost)
        | {"estimated_harm": chance @ harm}
        for (estimator, objective, cost, method), harm, chance in zip(
            problems.cells, problems.harms, chances, strict=True
        )
    ]
