"""Every scenario that the studies draw from, and the groups that they report on.

Choose defaults on MAIN and TUNING. UNSEEN is kept for the final measurement.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, softmax

from experiments.registries import REGISTRIES
from experiments.unseen_scenarios import UNSEEN_SCENARIOS
from fwpolicy import datasets
from fwpolicy.datasets import NORMAL, Noise, Scenario, by_arm
from fwpolicy.datasets.benchmarks import BENCHMARKS
from fwpolicy.datasets.hard_cases import HARD_CASES
from fwpolicy.datasets.scenario import Floats

_SITES = [f"site {number:02}" for number in range(30)]
_SITE_EFFECTS = pd.DataFrame(
    np.random.default_rng(30).standard_normal((len(_SITES), 3)),
    index=_SITES,
    columns=["baseline", "benefit", "harm"],
)

# A centred log-normal, with a skewness of 6.2.
_SKEWED = Noise(
    lambda rng, mean: mean + rng.lognormal(size=mean.shape) - np.sqrt(np.e),
    lambda mean: np.full_like(mean, np.e * (np.e - 1)),
)


def _log_normals(u: Floats) -> Floats:
    """Columns whose logarithms have a correlation of 0.5 with each other."""
    z = ndtri(u)
    return np.exp((z[:, :1] + z[:, 1:]) / np.sqrt(2))


def _sites(u: Floats) -> pd.DataFrame:
    """Thirty sites of unequal size, a category of twelve levels that is noise, and four numbers."""
    return pd.DataFrame(u[:, :4], columns=["x1", "x2", "x3", "x4"]).assign(
        site=np.array(_SITES)[(len(_SITES) * u[:, 4] ** 1.5).astype(int)],
        month=np.array(list("ABCDEFGHIJKL"))[(12 * u[:, 5]).astype(int)],
    )


def _site(x: pd.DataFrame, effect: str) -> pd.Series:
    return x.site.map(_SITE_EFFECTS[effect])


_TUNING = {
    "interactions": Scenario(
        n=3000,
        max_harm=0.06,
        covariates=lambda u: 2 * u - 1,
        propensity=lambda x: expit(0.6 * x[:, 0]),
        outcome=lambda x: by_arm(x[:, 0] + x[:, 4] * x[:, 5], 0.3 + 2.5 * x[:, 0] * x[:, 1]),
        adverse=lambda x: expit(by_arm(-2 + 0.4 * x[:, 2], 1.3 + 2.5 * x[:, 2] * x[:, 3])),
        noise=NORMAL,
    ),
    "skewed": Scenario(
        n=2500,
        max_harm=0.06,
        covariates=_log_normals,
        dimensions=11,
        propensity=lambda x: 0.15 + 0.7 * x[:, 0] / (1 + x[:, 0]),
        outcome=lambda x: expit(
            by_arm(-0.4 - 0.6 * np.log(x[:, 0]), 0.8 + 0.8 * np.log(x[:, 1] / x[:, 2]))
        ),
        adverse=lambda x: expit(by_arm(-2.3 + 0.5 * np.log(x[:, 0]), 0.4 + np.log1p(x[:, 3]))),
    ),
    "noise_columns": Scenario(
        n=2000,
        max_harm=0.07,
        covariates=ndtri,
        dimensions=50,
        propensity=lambda x: expit(0.4 * x[:, 7]),
        outcome=lambda x: by_arm(x[:, 7] - 0.5 * x[:, 21], 0.4 + 0.5 * x[:, 3] - 0.3 * x[:, 30]),
        adverse=lambda x: expit(by_arm(-2 + 0.3 * x[:, 7], 1.4 + 0.7 * x[:, 12])),
        noise=NORMAL,
    ),
    "many_levels": Scenario(
        n=3000,
        max_harm=0.06,
        covariates=_sites,
        dimensions=6,
        propensity=lambda x: expit(0.3 * _site(x, "baseline")),
        outcome=lambda x: expit(
            by_arm(0.4 * _site(x, "baseline") - x.x1, 0.1 + 0.8 * _site(x, "benefit") + x.x2)
        ),
        adverse=lambda x: expit(by_arm(-2.4 + 0.6 * x.x3, 0.8 + 0.6 * _site(x, "harm") + x.x4)),
    ),
    "small_study": Scenario(
        n=400,
        max_harm=0.12,
        dimensions=6,
        propensity=lambda x: 0.5,
        outcome=lambda x: by_arm(x[:, 2], 1.8 - 2.4 * x[:, 0]),
        adverse=lambda x: by_arm(0.08, 0.05 + 0.5 * x[:, 1]),
        noise=NORMAL,
    ),
    "protective": Scenario(
        n=2500,
        max_harm=0.02,
        propensity=lambda x: expit(x[:, 2] - 0.5),
        outcome=lambda x: expit(by_arm(x[:, 2] - 1, -0.2 + 1.2 * x[:, 0] + 0.8 * x[:, 1])),
        adverse=lambda x: by_arm(0.2 + 0.1 * x[:, 2], -0.15 + 0.55 * x[:, 1]),
    ),
}

_NULL = {
    "no_effect": replace(
        BENCHMARKS["binary"],
        n=2000,
        outcome=lambda x: expit(by_arm(1.5 * x[:, 2] - x[:, 3] - 0.5, 0)),
    ),
    "no_effect_skewed": replace(
        BENCHMARKS["binary"],
        n=1000,
        outcome=lambda x: by_arm(2 + 2 * x[:, 2] - x[:, 3], 0),
        noise=_SKEWED,
    ),
}


# Trials with little to personalise on, where the margin takes much of the limit.
_WEAK = {
    "small_trial": Scenario(
        n=600,
        max_harm=0.02,
        propensity=lambda x: 0.5,
        outcome=lambda x: expit(by_arm(2.35 - 1.5 * x[:, 0], 0.75)),
        adverse=lambda x: expit(by_arm(-3.8, 0.5 + 0.3 * x[:, 1])),
    ),
    "mild": Scenario(
        n=1200,
        max_harm=0.04,
        propensity=lambda x: 0.5,
        outcome=lambda x: expit(by_arm(1.5 * x[:, 0] - 1.15, 0.25 + 0.4 * x[:, 2])),
        adverse=lambda x: expit(by_arm(1.2 * x[:, 1] - 3.2, 0.8)),
    ),
    "handful": Scenario(
        n=500,
        max_harm=0.005,
        propensity=lambda x: 0.5,
        outcome=lambda x: expit(by_arm(x[:, 1] - 0.5, 0.8)),
        adverse=lambda x: by_arm(0.001, 0.008),
    ),
}


def _peaked_response(x: Floats) -> Floats:
    """Each person has a best dose, and gains less the further the given dose is from it."""
    best = 0.5 + 3 * x[:, 0]
    gains = ((0.4 + 1.2 * x[:, 1]) * np.exp(-((dose - best) ** 2) / 1.5) for dose in (1, 2, 3))
    return by_arm(x[:, 2], *gains)


_DOSES = {
    "ivf_doses_large": replace(datasets.SCENARIOS["ivf_doses"], n=12_000),
    "three_doses": Scenario(
        n=3000,
        max_harm={"mild": 0.07, "severe": 0.03},
        propensity=lambda x: softmax(by_arm(0, 0.5 * (x[:, 2] - 0.5), x[:, 2] - 0.5), axis=1),
        outcome=lambda x: expit(by_arm(x[:, 2] - 1.2, 1.3 - 1.4 * x[:, 0], 2.4 * x[:, 0] - 0.2)),
        adverse={
            "mild": lambda x: by_arm(0.08, 0.02 + 0.14 * x[:, 1], 0.04 + 0.36 * x[:, 1]),
            "severe": lambda x: by_arm(0.02, 0.06 * x[:, 3], 0.18 * x[:, 3]),
        },
        labels=("none", "low", "high"),
    ),
    "four_doses": Scenario(
        n=3000,
        max_harm={"mild": 0.09, "severe": 0.04},
        propensity=lambda x: np.full(4, 0.25),
        outcome=_peaked_response,
        adverse={
            "mild": lambda x: expit(by_arm(-2.2, *np.outer([0.6, 1.1, 1.5], 0.4 + x[:, 3]))),
            "severe": lambda x: expit(by_arm(-3.5, *np.outer([0.6, 1.2, 1.9], 0.4 + x[:, 4]))),
        },
        noise=NORMAL,
        labels=("none", "low", "medium", "high"),
    ),
}


def _modified(x: Floats) -> Floats:
    """Forty columns each move the effect a little, and the two arms in opposite ways."""
    effect = 1.2 * x[:, 1:].sum(axis=1) / np.sqrt(40)
    return expit(by_arm(-effect / 2, effect + 0.8 + 0.5 * x[:, 0]))


# For `fit_no_harm`. The harm is the bound u on the share hurt.
_NO_HARM = {
    "many_modifiers": Scenario(
        n=2000,
        max_harm=0.08,
        covariates=ndtri,
        dimensions=41,
        propensity=lambda x: 0.5,
        outcome=_modified,
        adverse=lambda x: by_arm(0, _modified(x)[:, 0] * (1 - _modified(x)[:, 1])),
    )
}

# `wrong_model` is hard only through its analysis, with learners that ignore the covariates.
_HARD = HARD_CASES | {"wrong_model": BENCHMARKS["binary"]}

SCENARIOS: dict[str, Scenario] = datasets.SCENARIOS | _HARD | _TUNING | UNSEEN_SCENARIOS
SCENARIOS |= _NULL | _DOSES | _WEAK | REGISTRIES | _NO_HARM

MAIN = tuple(BENCHMARKS)
HARD = tuple(_HARD)
TUNING = tuple(_TUNING)
UNSEEN = tuple(UNSEEN_SCENARIOS)
NULL = tuple(_NULL)
NO_HARM = tuple(_NO_HARM)
WEAK = tuple(_WEAK)
CONFOUNDED = tuple(REGISTRIES)
DOSES = ("ivf_doses", *_DOSES)
