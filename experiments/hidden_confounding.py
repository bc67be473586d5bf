"""Does the certificate hold under the worst hidden confounder of exactly the stated strength?

python -m experiments.hidden_confounding [--draws N] [--workers N] [--out DIR]
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from sklearn.dummy import DummyRegressor

import fwpolicy as fw
from experiments.markdown import count, mean, table, verdict
from experiments.runner import Rows
from experiments.short_study import main
from experiments.truth import best_gain_within

ROWS, COLUMNS = 2000, 5
_SCORED_ROWS, _RANKS, _DRAWS_WITHOUT = 2**13, 600, 10

Quantiles = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From covariates, arms and ranks to a response, as it is among those who get that arm."""


@dataclass(frozen=True)
class Design:
    about: str
    odds_ratio: float
    max_harm: float
    outcome: Quantiles
    adverse: Quantiles
    learners: Any = None


def _success(X: np.ndarray, arm: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return 1.0 * (rank > 1 - expit(-1 + X[:, 2] + arm * (0.3 + 2 * X[:, 0])))


def _amount(X: np.ndarray, arm: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return X[:, 2] + arm * (0.3 + 2 * X[:, 0]) + (0.3 + X[:, 3]) * np.exp(0.6 * ndtri(rank))


def _event(X: np.ndarray, arm: np.ndarray, rank: np.ndarray, base: float = -3) -> np.ndarray:
    return 1.0 * (rank > 1 - expit(base + 2 * X[:, 2] + arm * 1.2 * X[:, 1]))


def _rare_event(X: np.ndarray, arm: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return _event(X, arm, rank, base=-5.5)


def _grade(X: np.ndarray, arm: np.ndarray, rank: np.ndarray) -> np.ndarray:
    return (0.3 * (X[:, 2] + arm * X[:, 1] + ndtri(rank)) - 0.1).clip(0, 1)


DESIGNS = {
    "binary": Design("binary outcome and event", 2, 0.08, _success, _event),
    "rare": Design("about 40 events in all", 1.5, 0.015, _success, _rare_event),
    "graded": Design("skewed outcome, and an event graded in [0, 1]", 2, 0.08, _amount, _grade),
    "wrong_model": Design(
        "as `binary`, with models that ignore X", 2, 0.08, _success, _event, DummyRegressor()
    ),
}


def _propensity(X: np.ndarray) -> np.ndarray:
    return expit(1.5 * X[:, 2] - X[:, 0] - 0.3)


def _rank(u: np.ndarray, arm: np.ndarray, noise: np.ndarray, odds_ratio: float) -> np.ndarray:
    """People with U = 1 fill the top of each arm's ranks, and so have the most events."""
    below = np.where(arm, odds_ratio, 1) / (odds_ratio + 1)
    return np.where(u, below + (1 - below) * noise, below * noise)


def draw(design: Design, rng: np.random.Generator) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """U = 1 divides the odds of treatment by exactly the odds ratio, and U = 0 multiplies them.

    Those with U = 1 have more events and worse outcomes, so treatment looks as good as it can.
    """
    X = rng.random((ROWS, COLUMNS))
    arm = rng.random(ROWS) < _propensity(X)
    u = rng.random(ROWS) < np.where(arm, 1, design.odds_ratio) / (design.odds_ratio + 1)
    first, second = (_rank(u, arm, noise, design.odds_ratio) for noise in rng.random((2, ROWS)))
    outcome, adverse = design.outcome(X, arm, 1 - first), design.adverse(X, arm, second)
    return X, {"treatment": 1 * arm, "outcome": outcome, "adverse": adverse}


@cache
def population(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Fresh rows with their true benefit and harm, integrated over U and the ranks."""
    design, rng = DESIGNS[name], np.random.default_rng(0)
    X, ratio = rng.random((_SCORED_ROWS, COLUMNS)), design.odds_ratio
    hidden = (_propensity(X) + (1 - _propensity(X)) * ratio) / (ratio + 1)
    effects, offsets = np.zeros((len(X), 2)), rng.random(len(X))
    for arm, u, step in np.ndindex(2, 2, _RANKS):
        rank = _rank(u, arm, (step + offsets) / _RANKS, ratio)
        both = design.outcome(X, arm, 1 - rank), design.adverse(X, arm, rank)
        effects += ((2 * arm - 1) * (hidden if u else 1 - hidden) * np.array(both)).T / _RANKS
    return X, effects


def task(name: str, seed: int) -> Rows:
    design, (fresh, effects), rows = DESIGNS[name], population(name), []
    X, roles = draw(design, np.random.default_rng([seed, list(DESIGNS).index(name)]))
    options = {"max_harm": design.max_harm, "learners": design.learners, "seed": seed}
    for ratio in [design.odds_ratio, 1][: 1 + (seed < _DRAWS_WITHOUT)]:
        result = fw.fit(X, **roles, **options, hidden_confounding=ratio)
        with warnings.catch_warnings(action="ignore", category=fw.UnfamiliarValuesWarning):
            gain, harm = result.policy.predict_proba(fresh)[:, 1] @ effects / len(fresh)
        found = {"allowed": ratio > 1, "gain": gain, "harm": harm, "lower": result.gain.lower}
        rows.append(found | {"certified": result.certified})
    return rows


def page(rows: pd.DataFrame) -> str:
    lines, breaches, misses = [], {}, {}
    for name, both in rows.groupby("scenario", sort=False):
        design, own, without = DESIGNS[name], both[both.allowed], both[~both.allowed]
        effects = population(name)[1]
        best = best_gain_within(np.stack([0 * effects, effects], 1), np.array([design.max_harm]))
        breaches[name] = own.certified & (own.harm > design.max_harm)
        misses[name] = own.gain < own.lower
        lines.append(
            [
                *(f"`{name}`", design.about, f"{design.odds_ratio:g}"),
                *(count(breaches[name]), count(misses[name])),
                *(mean(own.harm / design.max_harm), mean(own.gain / best)),
                count(without.harm > design.max_harm),
            ]
        )
    header = ["study", "what is special", "odds ratio", "breaches", "gain under its lower bound"]
    header += [
        "harm as a share of the limit",
        "share of the best gain",
        "breaches if it is ignored",
    ]
    return "\n\n".join(
        [
            "# Hidden confounding",
            f"Each study has {ROWS:,} rows and estimated propensities. An unrecorded binary U "
            "multiplies or divides everyone's odds of treatment by exactly the stated ratio, and "
            "moves both responses as far as Tan's model allows, in the direction that flatters "
            "treatment. The best gain is that of a rule which knows the true effects and pays no "
            "margin. Standard errors are in brackets.",
            table(header, lines),
            verdict("Breaches", breaches),
            verdict("Gains under their lower bound", misses),
        ]
    )


if __name__ == "__main__":
    main("hidden_confounding", task, DESIGNS, page, default_draws=100)
