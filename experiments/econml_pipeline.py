"""The peer baseline: a harm-limited policy built from EconML's causal forests.

On half the rows, one forest estimates the benefit and another the harm. Rows with a positive
benefit are ranked by benefit over harm. On the other half, the cut is lowered for as long as the
AIPW bound on harm stays within the limit.

Needs the `baselines` dependency group. `python -m experiments.econml_pipeline` fills the cache.
"""

import argparse
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from econml.dml import CausalForestDML
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import norm
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.preprocessing import OneHotEncoder

from experiments import runner, truth
from experiments.scenarios import MAIN, SCENARIOS, TUNING, UNSEEN
from experiments.tables import Table
from fwpolicy.datasets import Simulation
from fwpolicy.datasets.scenario import Covariates, Floats

_BOOSTING: dict[str, Any] = {
    "n_estimators": 100,
    "learning_rate": 0.03,
    "num_leaves": 4,
    "min_child_samples": 30,
    "reg_lambda": 10,
    "verbose": -1,
}
_FOREST: dict[str, Any] = {"n_estimators": 400, "min_samples_leaf": 15, "max_samples": 0.5, "cv": 5}
_HARM_FLOOR = 0.5  # Of the mean size of the estimated harm.
_CLIP = 0.02
_CUTS = 200
_SCORED_ROWS = 2**13


def fit_econml(
    simulation: Simulation | Table, seed: int, jobs: int = 1, confidence: float = 0.95
) -> Callable[[Covariates], Floats]:
    """Fit the pipeline to a two-arm study. The result maps covariates to chances of treatment."""
    encode = _encoder(simulation.X)
    X, adverse = encode(simulation.X), simulation.adverse
    treated = (simulation.treatment != simulation.arms[0]).astype(int)
    learn, certify = train_test_split(
        np.arange(len(X)), test_size=0.5, stratify=treated, random_state=seed
    )
    regressor = LGBMRegressor(**_BOOSTING, random_state=seed, n_jobs=jobs)
    classifier = LGBMClassifier(**_BOOSTING, random_state=seed, n_jobs=jobs)

    benefit, harm = (
        CausalForestDML(
            model_y=regressor,
            model_t=classifier,
            discrete_treatment=True,
            random_state=seed,
            n_jobs=jobs,
            **_FOREST,
        ).fit(response[learn], treated[learn], X=X[learn])
        for response in (simulation.outcome, adverse)
    )
    certify_harm = harm.effect(X[certify])
    floor = max(_HARM_FLOOR * abs(certify_harm).mean(), 1e-9)

    def priority(rows: Floats) -> Floats:
        # The floor ranks rows that look harmless by their benefit, and keeps the ratio's sign.
        return benefit.effect(rows) / np.maximum(harm.effect(rows), floor)

    # The score's own nuisances are cross-fitted on all rows, which narrows the bound.
    folds = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(X, treated))
    propensity = cross_val_predict(classifier, X, treated, cv=folds, method="predict_proba")
    scores = _aipw_scores(
        treated[certify],
        adverse[certify],
        propensity=propensity[certify, 1].clip(_CLIP, 1 - _CLIP),
        mean=cross_val_predict(regressor, X, adverse, cv=folds)[certify],
        contrast=certify_harm,
    )
    cut, tie = _lowest_cut(priority(X[certify]), scores, simulation.max_harm, confidence)
    return lambda X_new: _chance(priority(encode(X_new)), cut, tie)


def task(scenario: str, seed: int) -> runner.Rows:
    """Fit the pipeline to one draw and score it against the truth."""
    simulation = SCENARIOS[scenario].draw(seed=seed)
    start = perf_counter()
    policy = fit_econml(simulation, seed)
    seconds = perf_counter() - start
    chance = policy(truth.population(scenario).X[:_SCORED_ROWS])
    score = truth.score(scenario, chance)
    return [{"method": "econml", **score._asdict(), "treated": chance.mean(), "seconds": seconds}]


def _encoder(X: Covariates) -> Callable[[Covariates], Floats]:
    """One-hot categories, and medians with indicators for missing numbers."""
    transformer = make_column_transformer(
        (
            SimpleImputer(strategy="median", add_indicator=True),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False),
    ).fit(pd.DataFrame(X))
    return lambda rows: transformer.transform(pd.DataFrame(rows))


def _aipw_scores(
    treated: Floats, response: Floats, *, propensity: Floats, mean: Floats, contrast: Floats
) -> Floats:
    centred = treated - propensity
    residual = response - mean - centred * contrast
    return contrast + centred / (propensity * (1 - propensity)) * residual


def _chance(priority: Floats, cut: float, tie: float) -> Floats:
    return (priority > cut) + tie * (priority == cut)


def _lowest_cut(
    priority: Floats, scores: Floats, max_harm: float, confidence: float
) -> tuple[float, float]:
    """The last cut before the bound first fails, and the chance for rows that tie at it."""
    ranked = np.sort(priority[priority > 0])[::-1]
    margin = norm.ppf(confidence) / np.sqrt(len(scores))
    accepted = (np.inf, 0.0)
    for count in np.unique(np.linspace(0, len(ranked), _CUTS + 1).astype(int))[1:]:
        cut = ranked[count - 1]
        tie = (count - np.sum(ranked > cut)) / np.sum(ranked == cut)
        terms = _chance(priority, cut, tie) * scores
        if terms.mean() + margin * terms.std(ddof=1) > max_harm:
            return accepted
        accepted = (cut, tie)
    return 0.0, 0.0  # The limit does not bind: treat all who benefit.


def main() -> None:
    parser = argparse.ArgumentParser(description="Cache and summarise the EconML baseline.")
    parser.add_argument("--workers", type=int, default=1)
    jobs = runner.draws(MAIN, range(40)) + runner.draws(TUNING + UNSEEN, range(20))
    rows = runner.run("econml", task, jobs, parser.parse_args().workers)
    summary = {"share": ["mean", "sem"], "breach": ["sum", "size"], "seconds": "mean"}
    print(rows.groupby("scenario", sort=False).agg(summary).round(3))


if __name__ == "__main__":
    main()
