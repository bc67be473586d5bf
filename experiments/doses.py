"""Choosing among doses under several limits, against one dose at random and two-arm policies.

python -m experiments.doses [--draws N] [--workers N] [--out DIR]
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

import fwpolicy as fw
from experiments.markdown import count, mean, table, verdict
from experiments.runner import Rows
from experiments.scenarios import DOSES, SCENARIOS
from experiments.short_study import main
from experiments.truth import population, score
from fwpolicy.datasets import Simulation

_SCORED_ROWS = 2**15
OURS, RANDOM, TWO_ARM = "all doses", "one dose at random", "two-arm policy"


def task(name: str, seed: int) -> Rows:
    study = SCENARIOS[name].draw(seed=seed)
    result = _fit(study, np.arange(len(study.X)), seed=seed)
    rows = [_row(name, OURS, "", result.gain.estimate, _chances(name, result.policy))]
    for arm, dose in enumerate(study.arms[1:], start=1):
        # A random share of a dose has that share of its bounds for everyone.
        everyone = result.everyone[result.policy.arms.index(dose) - 1]
        share = 1 / max(1, *(everyone[e].upper / most for e, most in study.max_harm.items()))
        chances = np.zeros((_SCORED_ROWS, len(study.arms)))
        chances[:, [0, arm]] = 1 - share, share
        rows.append(_row(name, RANDOM, dose, share * everyone["gain"].estimate, chances))

        # The weights make the rows of two arms stand for the whole population.
        kept = np.flatnonzero(np.isin(study.treatment, [study.control, dose]))
        weights = 1 / study.propensity[kept][:, [0, arm]].sum(axis=1)
        pair = _fit(study, kept, seed=seed, weights=weights)
        rows.append(_row(name, TWO_ARM, dose, pair.gain.estimate, _chances(name, pair.policy)))
    return rows


def _fit(study: Simulation, rows: np.ndarray, **options: Any) -> fw.Result:
    return fw.fit(
        study.X.take(rows, axis=0),
        treatment=study.treatment[rows],
        outcome=study.outcome[rows],
        adverse={event: values[rows] for event, values in study.adverse.items()},
        max_harm=study.max_harm,
        control=study.control,
        **options,
    )


def _chances(name: str, policy: fw.Policy) -> np.ndarray:
    """On the population, in the order of the scenario's arms."""
    truth = population(name)
    chances = np.zeros((_SCORED_ROWS, len(truth.arms)))
    with warnings.catch_warnings(action="ignore", category=fw.UnfamiliarValuesWarning):
        own = policy.predict_proba(truth.X[:_SCORED_ROWS])
    chances[:, [truth.arms.index(arm) for arm in policy.arms]] = own
    return chances


def _row(name: str, method: str, dose: str, estimate: float, chances: np.ndarray) -> dict[str, Any]:
    truth = score(name, chances)
    chosen = {"method": method, "dose": dose, "estimate": estimate}
    return chosen | {"share": truth.share, "breach": truth.breach}


def _contenders(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each method's rows by seed. A baseline's dose is picked by each study, or in hindsight."""
    found = {OURS: rows[rows.method == OURS]}
    for method in (RANDOM, TWO_ARM):
        own = rows[rows.method == method]
        best = own.groupby("dose").share.mean().idxmax()
        found[f"{method}, picked by the study"] = own.loc[own.groupby("seed").estimate.idxmax()]
        found[f"{method}, always {best}"] = own[own.dose == best]
    return {method: own.set_index("seed") for method, own in found.items()}


def page(rows: pd.DataFrame) -> str:
    lines, breaches = [], {}
    for name, own in rows.groupby("scenario", sort=False):
        contenders = _contenders(own)
        breaches[name] = contenders[OURS].breach
        for method, each in contenders.items():
            lead = "" if method == OURS else mean(contenders[OURS].share - each.share)
            lines.append([f"`{name}`", method, count(each.breach), mean(each.share), lead])
    header = ["study", "method", "any limit breached", "share of the best gain", f"lead of {OURS}"]
    return "\n\n".join(
        [
            "# Several doses under several limits",
            "Every method is certified at 95% under the same limits, from the same study. Standard "
            "errors are in brackets, and the leads are paired. A baseline's dose is either the one "
            "with the largest estimated gain in each study, or always the one that did best on "
            "average. A two-arm policy learns from the rows of its two arms, weighted to the whole "
            "population by the true propensities. `ivf_doses` has 4,000 rows; `ivf_doses_large` "
            "is the same population with 12,000.",
            table(header, lines),
            verdict(f"Breaches with {OURS}", breaches),
        ]
    )


if __name__ == "__main__":
    main("doses", task, DOSES, page, default_draws=100)
