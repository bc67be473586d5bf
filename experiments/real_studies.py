"""Does the guarantee survive weights, clusters, missing values and the other options?

python -m experiments.real_studies [--draws N] [--workers N] [--out DIR]
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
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
SITE_SIZES = {"sites": 50, "small_sites": 10}
# Latent, of the arm, the outcome and the event. A weak one of the arm is the hardest to adjust for.
SITE_CORRELATIONS = np.array([0.1, 0.25, 0.25])
DESIGNS = {
    "plain": "none",
    "weights": "rows are sampled by their event, outcome and x2, with weights up to 5 to 1",
    "clusters": "clusters of 10, with a latent correlation of 0.6 in everything",
    "sites": "20 sites confound, and are given both as a covariate and as the clusters",
    "small_sites": "100 sites confound, and are given as a covariate that the policy may not use",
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
    X, roles = _from_uniforms(uniforms, rng)
    arm, outcome, adverse = roles.values()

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


def draw_sites(rng: np.random.Generator, design: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The sites that treat most also have the best outcomes and the fewest events."""
    site = np.arange(ROWS) // SITE_SIZES[design]
    count = site.max() + 1
    # Clusters are a sample of sites. Sites that are only a covariate are the whole population.
    ranks = rng.random(count) if design == "sites" else (np.arange(count) + 0.5) / count
    latent = rng.standard_normal((ROWS, SCENARIOS[SCENARIO].dimensions + 3))
    shared = np.sqrt(SITE_CORRELATIONS) * np.outer(ndtri(ranks)[site], [1, 1, -1])
    latent[:, :3] = np.sqrt(1 - SITE_CORRELATIONS) * latent[:, :3] + shared
    X, roles = _from_uniforms(ndtr(latent), rng)
    frame = _named(X)
    roles |= {"clusters": site} if design == "sites" else {"policy_columns": list(frame)}
    return frame.assign(site=pd.Categorical(site)), roles


def _from_uniforms(
    uniforms: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, Any]]:
    """The first three columns decide the arm, the outcome and the event."""
    truth, rows = SCENARIOS[SCENARIO].from_uniforms(uniforms[:, 3:], rng), np.arange(len(uniforms))
    arm = (uniforms[:, 0] < truth.propensity).astype(int)
    outcome = 1.0 * (uniforms[:, 1] < truth.outcome_means[rows, arm])
    adverse = 1.0 * (uniforms[:, 2] < truth.adverse_means[rows, arm])
    return truth.X, {"treatment": arm, "outcome": outcome, "adverse": adverse}


def _named(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, columns=[f"x{i + 1}" for i in range(X.shape[1])])


def forest_predictions(X: np.ndarray, arm: np.ndarray, response: np.ndarray) -> np.ndarray:
    means = np.empty((len(X), 2))
    forest = RandomForestRegressor(25, min_samples_leaf=15, max_features=0.5, random_state=0)
    for taught, asked in KFold(5).split(X):
        for a in (0, 1):
            rows = taught[arm[taught] == a]
            means[asked, a] = forest.fit(X[rows], response[rows]).predict(X[asked])
    return means


def task(design: str, seed: int) -> Rows:
    rng = np.random.default_rng(seed)
    if design in SITE_SIZES:
        X, roles = draw_sites(rng, design)
    else:
        X, roles = draw_study(
            rng,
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
        chance = found.policy.predict_proba(_named(truth.X))[:, 1]
    true_gain, true_harm = np.mean(chance * truth.benefit), np.mean(chance * harm)
    return [
        {
            "gain": true_gain,
            "breach": None if limit is None else true_harm > limit,
            "harm_missed": true_harm > found.harm.upper,
            "gain_missed": true_gain < found.gain.lower,
        }
    ]


def _fit(design: str, X: Any, arguments: dict[str, Any]) -> fw.Result:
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
