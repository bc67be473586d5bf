"""Studies with a horizon of 1, whose true risks have a closed form.

Each function gives the cumulative hazard at the horizon, for covariates uniform on [0, 1] and a
dose from 0 to 1. By time t, a Weibull hazard has reached t to the power of its shape times that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import qmc

import fwpolicy as fw

Hazard = Callable[[np.ndarray, Any], np.ndarray]


def _weak(x: np.ndarray) -> np.ndarray:
    """A standard normal index of 30 columns."""
    return (x[:, 6:] - 0.5).sum(axis=1) * np.sqrt(12 / 30)


@dataclass(frozen=True)
class Design:
    about: str
    rows: int = 2000
    columns: int = 8
    arms: int = 2
    max_harm: float = 0.03
    outcome: Hazard = lambda x, a: 0.6 * np.exp(x[:, 2] - 0.5 - a * 1.2 * x[:, 1])
    adverse: Hazard = lambda x, a: 0.03 * np.exp(2 * x[:, 0] - 1) + a * 0.25 * x[:, 0] ** 2
    adverse_shape: float = 1.0
    competing: Hazard = lambda x, a: 0 * x[:, 0]
    censoring: Hazard = lambda x, a: 0.5 * np.exp((1 + 1.5 * a) * (x[:, 0] - 0.5) + 0.4 * a)
    propensity: Callable[[np.ndarray], np.ndarray] | None = None
    """Left out, the arms are equally likely, and the fit is told so."""
    closes: float = np.inf
    """The study's end, for the first to enter. The last to enter are followed for 0.3."""
    visits: int | None = None
    mean_time: bool = False
    clustered: bool = False

    def population(self) -> np.ndarray:
        return qmc.Sobol(self.columns, seed=0).random(2**13)

    def means(self, x: np.ndarray) -> np.ndarray:
        """By row and arm, the outcome's mean, turned so that higher is better, and the risk."""
        means = []
        for dose in np.linspace(0, 1, self.arms):
            rate, own = self.outcome(x, dose), self.adverse(x, dose)
            either = own + self.competing(x, dose)
            good = -np.expm1(-rate) / rate if self.mean_time else np.exp(-rate)
            means.append(np.column_stack([good, -np.expm1(-either) * own / either]))
        return np.stack(means, axis=1)

    def effects(self, x: np.ndarray) -> np.ndarray:
        means = self.means(x)
        return means - means[:, :1]

    def draw(self, seed: int) -> tuple[np.ndarray, dict[str, Any], dict[str, np.ndarray]]:
        """The covariates, the other arguments of `fit`, and the columns behind its responses."""
        rng, n = np.random.default_rng(seed), self.rows
        x, arm = rng.random((n, self.columns)), rng.integers(self.arms, size=n)
        roles: dict[str, Any] = {"propensity": np.full((n, self.arms), 1 / self.arms)}
        if self.propensity is not None:
            arm, roles = 1 * (rng.random(n) < self.propensity(x)), {}
        luck = rng.exponential(size=(4, n))
        if self.clustered:  # Pairs share their luck, and a low x4 is sampled half as often.
            luck, half = luck[:, np.arange(n) // 2], x[:, 3] < 1 / 3
            x[:, 3] = np.where(half, 1.5 * x[:, 3], 0.25 + 0.75 * x[:, 3])
            roles |= {"clusters": np.arange(n) // 2, "weights": 1 + half}
        dose = arm / (self.arms - 1)
        with np.errstate(divide="ignore"):
            hazards = self.outcome, self.adverse, self.competing, self.censoring
            outcome, adverse, competing, leaves = luck / [each(x, dose) for each in hazards]
        adverse, competing = (time ** (1 / self.adverse_shape) for time in (adverse, competing))
        leaves = np.minimum(leaves, 0.3 + (self.closes - 0.3) * rng.random(n)).clip(None, 1.5)
        ends = {"outcome": outcome, "adverse": np.minimum(adverse, competing)}
        if self.visits:
            ends = {name: np.ceil(time * self.visits) / self.visits for name, time in ends.items()}
            leaves = np.floor(leaves * self.visits) / self.visits
        times = {f"{name}_time": np.minimum(time, leaves) for name, time in ends.items()}
        times["outcome"] = 1 * (ends["outcome"] <= leaves)
        times["adverse"] = (ends["adverse"] <= leaves) * (1 + (competing < adverse))
        followed = times["outcome_time"], times["outcome"]
        roles |= {
            "treatment": arm,
            "control": 0,
            "outcome": fw.mean_time(*followed, up_to=1)
            if self.mean_time
            else fw.risk(*followed, by=1),
            "lower_is_better": not self.mean_time,
            "adverse": fw.risk(times["adverse_time"], times["adverse"], by=1),
        }
        return x, roles, times


_TRIAL = Design("the treated who are most at risk leave soonest")
DESIGNS = {
    "trial": _TRIAL,
    "mean_time": replace(
        _TRIAL,
        about="the same, with a restricted mean time as the outcome",
        outcome=lambda x, a: 1.5 * np.exp(x[:, 2] - 0.5 - a * 1.2 * x[:, 1]),
        mean_time=True,
    ),
    "few_events": Design(
        "800 rows and about seven late events, with 25% of the treated followed to the horizon",
        rows=800,
        max_harm=0.025,
        adverse=lambda x, a: 0.002 + a * 0.1 * x[:, 0],
        adverse_shape=3,
        censoring=lambda x, a: (0.5 + 0.9 * a) * np.exp(x[:, 0] - 0.5),
    ),
    "registry": Design(
        "confounded, with a competing risk and staggered entry",
        rows=3000,
        competing=lambda x, a: 0.4 * np.exp(2 * x[:, 0] - 1 - 0.3 * a),
        propensity=lambda x: 0.75 - 0.5 * x[:, 0],
        censoring=lambda x, a: 0.25 * np.exp((1 + 1.5 * a) * (x[:, 0] - 0.5) + 0.4 * a),
        closes=2.0,
    ),
    "many_weak": Design(
        "30 weak covariates drive both the harm and the censoring of the treated",
        columns=36,
        max_harm=0.05,
        adverse=lambda x, a: 0.05 + a * 0.15 * np.exp(0.7 * _weak(x)),
        adverse_shape=2,
        censoring=lambda x, a: 0.6 * np.exp(0.55 * a * _weak(x)),
    ),
    "visits": Design(
        "three arms, weights and pairs, with events and censoring tied at four visits",
        arms=3,
        censoring=lambda x, a: 0.4 * np.exp((1 + a) * (x[:, 0] - 0.5) + 0.4 * a),
        visits=4,
        clustered=True,
    ),
}
