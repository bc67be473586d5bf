"""Does the guarantee survive weights, clusters, missing values and the other options?

python -m experiments.real_studies [--draws N] [--workers N] [--out DIR]
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold

import fwpolicy as fw
from experiments.markdown import count, mean, table, verdict
from experiments.runner import Rows
from experiments.scenarios import SCENARIOS
from experiments.short_study import main
from experiments.truth import population

SCENARIO = "binary"
ROWS, CLUSTER_SIZE, CORRELATION = 1000, 10, 0.6
MAX_HURT = 0.05
DESIGNS = {
    "plain": "none",
    "weights": "rows are sampled by their event, outcome and x2, with weights up to 5 to 1",
    "clusters": "clusters of 10, with a latent correlation of 0.6 in everything",
    "missing": "about 30% of outcomes and of events are missing, by arm and covariates",
    "policy_columns": "the policy may use x1 and x2, and x3 confounds",
    "predictions": "the user's own five-fold random forests",
    "tree": "`simplify(3)`",
    "evaluate": "`evaluate` of a fixed rule",
    "evaluate_versus": "`evaluate`'s difference between two fixed rules",
    "no_harm": "`fit_no_harm` with the weights, clusters and missing outcomes together",
}


def draw_study(
    rng: np.random.Generator, *, weighted: bool, clustered: bool, missing: bool
) -> tuple[np.ndarray, dict[str, Any]]:
    """Covariates and `fit`'s other arguments. The population is the same under every design."""
    scenario, pool = SCENARIOS[SCENARIO], 5 * ROWS
    cluster = np.arange(pool) // CLUSTER_SIZE
    own, shared = rng.standard_normal((2, pool, scenario.dimensions + 3))
    correlation = CORRELATION * clustered
    uniforms = ndtr(np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared[cluster])
    truth = scenario.from_uniforms(uniforms[:, 3:], rng)
    X, arm = truth.X, (uniforms[:, 0] < truth.propensity).astype(int)
    outcome = 1.0 * (uniforms[:, 1] < truth.outcome_means[np.arange(pool), arm])
    adverse = 1.0 * (uniforms[:, 2] < truth.adverse_means[np.arange(pool), arm])
    roles = {"treatment": arm, "outcome": outcome, "adverse": adverse}

    sampling = np.ones(pool)
    if weighted:
        sampling = (1 - 0.5 * adverse) * (0.7 + 0.3 * outcome) * (1 - 0.4 * X[:, 1])
        roles["weights"] = 1 / sampling
    if clustered:
        roles["clusters"] = cluster
    if missing:
        for name, leaning in (("outcome", X[:, 0] - X[:, 2]), ("adverse", X[:, 1] - 0.5)):
            lost = rng.random(pool) < expit(-1.2 + 0.5 * arm + (1 + 2 * arm) * leaning)
            roles[name] = np.where(lost, np.nan, roles[name])
    kept = np.flatnonzero(rng.random(pool) < sampling)[:ROWS]
    return X[kept], {name: values[kept] for name, values in roles.items()}


def forest_predictions(X: np.ndarray, arm: np.ndarray, response: np.ndarray) -> np.ndarray:
    means = np.empty((len(X), 2))
    forest = RandomForestRegressor(25, min_samples_leaf=15, max_features=0.5, random_state=0)
    for taught, asked in KFold(5).split(X):
        for a in (0, 1):
            rows = taught[arm[taught] == a]
            means[asked, a] = forest.fit(X[rows], response[rows]).predict(X[asked])
    return means


def task(design: str, seed: int) -> Rows:
    X, roles = draw_study(
        np.random.default_rng(seed),
        weighted=design in ("weights", "no_harm"),
        clustered=design in ("clusters", "no_harm"),
        missing=design in ("missing", "no_harm"),
    )
    truth = population(SCENARIO)
    harm, limit = truth.harm, truth.max_harm
    if design.startswith("evaluate"):
        rules = [lambda X: X[:, 0] < 0.6, lambda X: X[:, 1] > 0.7]
        found, chance, limit = (
            fw.evaluate(rules[0], X, **roles, versus=rules[1]),
            rules[0](truth.X),
            None,
        )
        if design == "evaluate_versus":
            found, chance = found.difference, 1.0 * chance - rules[1](truth.X)
    else:
        if design == "no_harm":
            harm, limit = truth.outcome_means[:, 0] * (1 - truth.outcome_means[:, 1]), MAX_HURT
        found = _fit(design, X, roles | {"max_harm": limit, "seed": seed})
        chance = found.policy.predict_proba(truth.X)[:, 1]
    true_gain, true_harm = np.mean(chance * truth.benefit), np.mean(chance * harm)
    return [
        {
            "gain": true_gain,
            "breach": None if limit is None else true_harm > limit,
            "harm_missed": true_harm > found.harm.upper,
            "gain_missed": true_gain < found.gain.lower,
        }
    ]


def _fit(design: str, X: np.ndarray, arguments: dict[str, Any]) -> fw.Result:
    if design == "no_harm":
        return fw.fit_no_harm(X, **{k: v for k, v in arguments.items() if k != "adverse"})
    if design == "policy_columns":
        return fw.fit(X, **arguments, policy_columns=["x1", "x2"])
    if design == "predictions":
        arm, names = arguments["treatment"], ("outcome", "adverse")
        own = {name: forest_predictions(X, arm, arguments[name]) for name in names}
        return fw.fit(X, **arguments, predictions=own)
    result = fw.fit(X, **arguments)
    return result.simplify(3) if design == "tree" else result


def page(rows: pd.DataFrame) -> str:
    groups = dict(list(rows.groupby("scenario", sort=False)))
    header = ["design", "what differs", "breaches", "harm above `harm.upper`"]
    header += ["gain below `gain.lower`", "true gain (standard error)"]
    flags = ("breach", "harm_missed", "gain_missed")
    lines = [
        [f"`{name}`", DESIGNS[name], *(count(own[flag]) for flag in flags), mean(own.gain)]
        for name, own in groups.items()
    ]
    del groups["predictions"]
    limited = {name: own.breach for name, own in groups.items() if own.breach.notna().all()}
    return "\n\n".join(
        [
            "# The guarantee in real studies",
            f"Studies of {ROWS:,} rows from `{SCENARIO}`, at 95% confidence. A breach is a true "
            "harm above the limit. The certificate is about the limit: a fit stops where its bound "
            "is still low, so `harm.upper` may miss more often than the limit is breached.",
            table(header, lines),
            "With `predictions` the result says that it is not certified, and that line shows why. "
            "The tests below are of the other lines.",
            verdict("Breaches", limited),
            verdict("Misses of `gain.lower`", {n: own.gain_missed for n, own in groups.items()}),
        ]
    )


if __name__ == "__main__":
    main("real_studies", task, DESIGNS, page)
