"""Coverage and regret on the `binary` scenario, where logistic models can be right."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit

from experiments.no_harm.outcomes import BUDGET, best_gain, chance_of_hurt
from experiments.no_harm.recipe import logistic_nuisances
from experiments.runner import Rows
from experiments.truth import population
from fwpolicy import fit_no_harm
from fwpolicy.datasets import simulate
from fwpolicy.steps import (
    Criterion,
    Observations,
    Problem,
    estimate,
    make_scores,
    optimise_logistic,
    published_scores,
)

CONFIDENCE = 0.95
_SCENARIO = "binary"
_GAIN, _U, _W = Criterion("outcome"), Criterion("outcome", "u"), Criterion("outcome", "w")


def run_coverage(rows: int, seed: int) -> Rows:
    """Theorem 6.2: estimates and bounds for one fixed policy, beside the truth."""
    X, seen = _observe(rows, seed)
    chance = _fixed_policy(X)[:, None]
    paper = published_scores(_U, seen, "aipw")
    influence = _influence_of_control_model(_terms(X), seen, chance[:, 0])[:, None]
    criteria = {
        "reward": _GAIN,
        "u, orthogonal score": _U,
        "u, the paper's score and variance": replace(
            _U, response=None, offset=paper - influence / chance
        ),
        "u, the paper's score, taking μ0 as known": replace(_U, response=None, offset=paper),
        "w": _W,
    }
    scores = make_scores(criteria, {"outcome": seen}, None)
    (found,) = estimate(chance[None], scores, Problem(criteria, {}), confidence=CONFIDENCE)
    truth = population(_SCENARIO)
    control, treated = truth.outcome_means.T
    weights = _fixed_policy(np.asarray(truth.X)) / len(control)
    return [
        {"quantity": name, "truth": weights @ criterion.linearise(control, treated)[0]}
        | vars(found[name])
        for name, criterion in criteria.items()
    ]


def run_paper_regret(rows: int, seed: int) -> Rows:
    """Theorem 6.3: the paper's recipe, against the best policy of its logistic class."""
    X, seen = _observe(rows, seed)
    benefit, harm = (published_scores(each, seen, "aipw")[None] for each in (_GAIN, _U))
    (rule,) = optimise_logistic(X, benefit, harm, np.array([_max_harm()]), seen.weights)
    gain = _true_gain(rule.chances(np.asarray(population(_SCENARIO).X))[:, 0])
    believed = np.mean(rule.chances(X) * benefit)
    return [{"gain": gain, "estimate": believed, "best": _best_logistic_gain()}]


def run_default_regret(rows: int, seed: int) -> Rows:
    """The default, against the best of all policies. None of the paper's theorems covers it."""
    drawn, truth = simulate(_SCENARIO, rows, seed), population(_SCENARIO)
    result = fit_no_harm(
        drawn.X, treatment=drawn.treatment, outcome=drawn.outcome, max_harm=_max_harm(), seed=seed
    )
    gain = _true_gain(result.policy.predict_proba(truth.X)[:, 1])
    return [{"gain": gain, "estimate": result.gain.estimate, "best": _best_gain()}]


def _observe(rows: int, seed: int) -> tuple[np.ndarray, Observations]:
    drawn = simulate(_SCENARIO, rows, seed)
    X = np.asarray(drawn.X)
    return X, logistic_nuisances(_terms(X), drawn.treatment, drawn.outcome)


def _terms(X: np.ndarray) -> np.ndarray:
    """Terms in which all three of the scenario's logits are linear, wide enough not to shrink."""
    return 10 * np.column_stack([X - 0.5, np.sin(2 * np.pi * X[:, 4])])


def _fixed_policy(X: np.ndarray) -> np.ndarray:
    return expit(6 * (0.5 - X[:, 0]))


def _influence_of_control_model(
    terms: np.ndarray, seen: Observations, chance: np.ndarray
) -> np.ndarray:
    """The theorem's s(X)·E[∂μ0/∂φ μ1 π]. It is centred, so it changes only the variance."""
    design = np.column_stack([np.ones(len(terms)), terms])
    control, treated = seen.means.T
    slope = control * (1 - control)
    information = (design.T * slope * (seen.arm == 0)) @ design
    direction = np.linalg.solve(information, (slope * treated * chance) @ design)
    influence = seen.residuals[:, 0] * (design @ direction)
    return influence - influence.mean()


def _max_harm() -> float:
    return BUDGET * float(chance_of_hurt(population(_SCENARIO).outcome_means).mean())


def _true_gain(chance: np.ndarray) -> float:
    return float(np.mean(chance * population(_SCENARIO).benefit))


@cache
def _best_gain() -> float:
    return best_gain(population(_SCENARIO).outcome_means, _max_harm())


@cache
def _best_logistic_gain() -> float:
    truth = population(_SCENARIO)
    X = np.asarray(truth.X)
    benefit, harm = truth.benefit[None, :, None], chance_of_hurt(truth.outcome_means)[None, :, None]
    (rule,) = optimise_logistic(X, benefit, harm, np.array([_max_harm()]), np.ones(len(X)))
    return _true_gain(rule.chances(X)[:, 0])
