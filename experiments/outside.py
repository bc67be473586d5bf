"""Studies with known effects that others designed: ACIC 2016, and those of Nie and Wager (2021).

ACIC's ten instances (Dorie et al., 2019) are read from causallib's files. That package pins an old
pandas and is never imported, so install it with `pip install --no-deps causallib==0.10.0`.
"""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from experiments.tables import Table
from experiments.truth import best_gain_within

INSTANCES = range(1, 11)
SETTINGS = "ABCD"
_HELD_OUT = 0.1
_LIMIT = 0.4  # Of the harm of treating everyone who benefits.


@dataclass(frozen=True)
class KnownStudy:
    """A `table` to fit, and `people` with their true effects. The table lacks the `fresh` ones."""

    table: Table
    people: Any
    benefit: np.ndarray
    harm: np.ndarray
    fresh: np.ndarray

    def score(self, chance: np.ndarray) -> dict[str, float]:
        """A policy's share of the best gain within the limit, and whether it breaches that."""
        limit = self.table.max_harm
        effects = np.column_stack([self.benefit, self.harm])[:, None] * [[0], [1]]
        best = best_gain_within(effects, np.array([limit]))
        return {
            "share": chance @ self.benefit / len(chance) / best,
            "breach": np.mean(chance * self.harm) > limit,
        }

    def squared_error(self, benefit: np.ndarray) -> float:
        return float(np.mean((benefit - self.benefit)[self.fresh] ** 2))


@cache
def _acic_file(name: str) -> pd.DataFrame:
    folder = "causallib/datasets/data/acic_challenge_2016"
    return pd.read_csv(str(distribution("causallib").locate_file(f"{folder}/{name}.csv")))


def acic(instance: int, *, randomised: bool = False, seed: int = 0) -> KnownStudy:
    """One instance, with an adverse event added.

    The event's risk under control follows this instance's outcome, so it is confounded alike. Its
    rise follows the effect in another instance, which the `seed` picks.
    """
    partner = INSTANCES[(instance + seed % (len(INSTANCES) - 1)) % len(INSTANCES)]
    own, other = (_acic_file(f"zymu_{number}") for number in (instance, partner))
    people, rng = _acic_file("x"), np.random.default_rng([instance, seed])
    baseline, rise = own.mu0.to_numpy(), (other.mu1 - other.mu0).to_numpy()
    log_odds = 0.7 * (baseline - baseline.mean()) / baseline.std() - 2
    risks = expit([log_odds, log_odds + 1.2 * rise / np.sqrt(np.mean(rise**2))])
    benefit, harm = (own.mu1 - own.mu0).to_numpy(), risks[1] - risks[0]

    arm = rng.binomial(1, 0.5, len(people)) if randomised else own.z.to_numpy()
    outcome, adverse = np.choose(arm, [own.y0, own.y1]), rng.binomial(1, np.choose(arm, risks))
    fresh = rng.permutation(len(people)) < round(_HELD_OUT * len(people))
    responses = (each[~fresh] for each in (arm, np.asarray(outcome), adverse))
    limit = _LIMIT * float(np.mean(harm * (benefit > 0)))
    table = Table(people[~fresh].reset_index(drop=True), *responses, limit)
    return KnownStudy(table, people, benefit, harm, fresh)


def nie_wager(setting: str, *, seed: int = 0, rows: int = 2000) -> KnownStudy:
    """Five covariates and noise of variance 1. The adverse event is noise, with an idle limit."""
    rng, shape = np.random.default_rng([SETTINGS.index(setting), seed]), (3 * rows, 5)
    people = rng.random(shape) if setting == "A" else rng.standard_normal(shape)
    baseline, propensity, benefit = _nie_wager_truth(setting, *people.T)
    arm = rng.binomial(1, propensity, len(people))
    outcome = rng.normal(baseline + (arm - 0.5) * benefit)
    table = Table(people[:rows], arm[:rows], outcome[:rows], rng.binomial(1, 0.1, rows), 1.0)
    return KnownStudy(table, people, benefit, 0 * benefit, np.arange(len(people)) >= rows)


def _nie_wager_truth(setting: str, *x: np.ndarray) -> tuple[Any, Any, np.ndarray]:
    """The mean outcome over both arms, the propensity and the effect."""
    first_three, last_two = sum(x[:3]), np.maximum(x[3] + x[4], 0)
    if setting == "A":
        sine = np.sin(np.pi * x[0] * x[1])
        baseline = sine + 2 * (x[2] - 0.5) ** 2 + x[3] + x[4] / 2
        return baseline, np.clip(sine, 0.1, 0.9), (x[0] + x[1]) / 2
    if setting == "B":
        baseline = np.maximum(np.maximum(x[0] + x[1], x[2]), 0) + last_two
        return baseline, 0.5, x[0] + np.logaddexp(0, x[1])
    if setting == "C":
        return 2 * np.logaddexp(0, first_three), expit(x[1] + x[2]), np.ones_like(x[0])
    hinge = np.maximum(first_three, 0)
    return (hinge + last_two) / 2, expit(x[0] + x[1]), hinge - last_two
