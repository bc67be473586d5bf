"""Thin overlap with a rare event: what is kept of the best gain, and is the limit still met?

python -m experiments.overlap [--draws N] [--workers N] [--out DIR]
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import fwpolicy as fw
from experiments.markdown import count, mean, table, verdict
from experiments.runner import Rows
from experiments.short_study import main
from experiments.truth import best_gain_within
from fwpolicy.datasets import Scenario, Simulation, by_arm

_THIN = Scenario(
    n=20_000,
    max_harm=0.003,
    dimensions=5,
    covariates=ndtri,
    propensity=lambda z: expit(-1.5 - 1.2 * z[:, 0]),
    outcome=lambda z: by_arm(0.3, (0.12 * z[:, 4]).clip(-0.28, 0.5)),
    adverse=lambda z: by_arm(0.003, 0.003),
)
_TEMPTING = replace(_THIN, max_harm=0.01, outcome=lambda z: by_arm(0.3, 0.3 * expit(z[:, 0])))
DESIGNS = {
    "known": ("the propensity is expit(−1.5 − 1.2z), and given; half benefit", _THIN),
    "estimated": ("the same, but estimated", _THIN),
    "thin_control": (
        "control is the thin arm",
        replace(_THIN, propensity=lambda z: expit(1.5 + 1.2 * z[:, 0])),
    ),
    "harmful_tail": (
        "the least treated benefit most, and are harmed most",
        replace(_TEMPTING, adverse=lambda z: by_arm(0.003, 0.1 * expit(2 * z[:, 0] - 3))),
    ),
    "thin_group": (
        "three in ten have a propensity of 0.9%, and all the harm",
        replace(
            _TEMPTING,
            propensity=lambda z: np.where(z[:, 0] > 0.5, 0.009, 0.4),
            adverse=lambda z: by_arm(0.003, 0.06 * (z[:, 0] > 0.5)),
        ),
    ),
}


def plain_aipw(study: Simulation, people: Simulation) -> np.ndarray:
    """The true propensity and ranking, with a normal bound, and no check of overlap."""
    means = [study.adverse[study.treatment == arm].mean() for arm in (0, 1)]
    weights = (study.treatment - study.propensity) / (study.propensity * (1 - study.propensity))
    scores = means[1] - means[0] + weights * (study.adverse - np.take(means, study.treatment))
    own, new = (each.benefit / each.harm.clip(1e-6) for each in (study, people))
    lowest = np.inf
    for cut in np.quantile(own[own > 0], np.linspace(0.99, 0, 100)):
        terms = scores * (own >= cut)
        if terms.mean() + ndtri(0.95) * terms.std() / np.sqrt(len(terms)) > study.max_harm:
            break
        lowest = cut
    return new >= lowest


def task(design: str, seed: int) -> Rows:
    scenario = DESIGNS[design][1]
    study, people = scenario.draw(seed=seed), scenario.draw(2**15, 2**31)
    roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}
    known = study.propensity if design == "known" else None
    result = fw.fit(study.X, **roles, max_harm=study.max_harm, propensity=known, seed=seed)
    effects = np.column_stack([people.benefit, people.harm])
    best = best_gain_within(effects[:, None] * [[0], [1]], np.array([study.max_harm]))
    chances = {
        "fit": result.policy.predict_proba(people.X)[:, 1],
        "AIPW": plain_aipw(study, people),
    }
    totals = {method: chance @ effects / len(effects) for method, chance in chances.items()}
    return [
        {"method": method, "share": gain / best, "breach": harm > study.max_harm * (1 + 1e-9)}
        for method, (gain, harm) in totals.items()
    ]


def page(rows: pd.DataFrame) -> str:
    lines, breaches = [], {}
    for design, own in rows.groupby("scenario", sort=False):
        ours, plain = (own[own.method == method] for method in ("fit", "AIPW"))
        cells = [cell for of in (ours, plain) for cell in (mean(of.share), count(of.breach))]
        lines.append([f"`{design}`", DESIGNS[design][0], *cells])
        breaches[design] = ours.breach
    header = ["design", "what differs", "share", "breaches", "plain AIPW: share", "its breaches"]
    return "\n\n".join(
        [
            "# Thin overlap",
            "Studies of 20,000 rows with a risk of 0.003 under control. In the first three the "
            "harm and its limit are 0.003 too, so only the margin holds a policy back. Plain "
            "AIPW is told the true propensity and the true ranking, and takes a normal bound.",
            table(header, lines),
            verdict("Breaches", breaches),
        ]
    )


if __name__ == "__main__":
    main("overlap", task, DESIGNS, page, default_draws=100)
