"""One draw of a design: a fit, the bound on a fixed policy, or what to compare a fit with."""

import time

import numpy as np

import fwpolicy as fw
from experiments.censoring.designs import DESIGNS, Design
from experiments.censoring.peer import fit_grf
from experiments.runner import Rows
from experiments.truth import best_gain_within


def _scored(design: Design, chances: np.ndarray, seconds: float) -> dict[str, float]:
    effects = design.effects(design.population())
    gain, harm = np.einsum("ia,iak->k", chances, effects) / len(effects)
    share = gain / best_gain_within(effects, np.array([design.max_harm]))
    return {"gain": gain, "share": share, "breach": harm > design.max_harm, "seconds": seconds}


def fit(name: str, seed: int) -> Rows:
    design = DESIGNS[name]
    x, roles, _ = design.draw(seed)
    start = time.process_time()
    result = fw.fit(x, **roles, max_harm=design.max_harm, seed=seed)
    seconds = time.process_time() - start
    found = _scored(design, result.policy.predict_proba(design.population()), seconds)
    return [found | {"missed": found["gain"] < result.gain.lower, "certified": result.certified}]


def oracle(name: str, seed: int) -> Rows:
    """A fit that is told the true means, and still pays the margin."""
    design = DESIGNS[name]
    x, roles, _ = design.draw(seed)
    good, risk = design.means(x).transpose(2, 0, 1)
    known = {"outcome": good if design.mean_time else 1 - good, "adverse": risk}
    options = {"max_harm": design.max_harm, "predictions": known, "correction": "none"}
    policy = fw.fit(x, **roles, **options, seed=seed).policy
    return [_scored(design, policy.predict_proba(design.population()), np.nan)]


def grf(name: str, seed: int) -> Rows:
    return [_scored(DESIGNS[name], *fit_grf(DESIGNS[name], seed))]


def bound(name: str, seed: int) -> Rows:
    """The harm of giving everyone the last arm. As the outcome, it is the only model to fit."""
    design = DESIGNS[name]
    x, roles, _ = design.draw(seed)
    roles |= {"outcome": roles.pop("adverse"), "lower_is_better": False}
    found = fw.evaluate(design.arms - 1, x, **roles, seed=seed).gain
    truth = design.effects(design.population())[:, -1, 1].mean()
    errors = {"error": found.estimate - truth, "margin": found.upper - found.estimate}
    return [errors | {"truth": truth, "missed": truth > found.upper}]
