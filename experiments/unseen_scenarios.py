"""Scenarios kept out of all tuning. Choosing a default with these in view spoils them."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from fwpolicy.datasets import NORMAL, Noise, Scenario, by_arm
from fwpolicy.datasets.scenario import Floats

_WARDS, _DIAGNOSES = 40, 15
_WARD_RISK = np.random.default_rng(40).random(_WARDS)

_GAMMA = Noise(lambda rng, mean: rng.gamma(6, mean / 6), lambda mean: mean**2 / 6)


def _responders(x: Floats) -> Floats:
    both = (x[:, 1] > 0.45) & (x[:, 6] < 0.6)
    return by_arm(0.2 + 0.2 * x[:, 3], 0.35 * both + 0.3 * np.minimum(x[:, 3], x[:, 8]) - 0.08)


def _chained_exponentials(u: Floats) -> Floats:
    """Exponential columns on several scales, each correlated with its neighbours."""
    columns = np.arange(u.shape[1])
    root = np.linalg.cholesky(0.7 ** abs(columns[:, None] - columns))
    return -np.log(ndtr(ndtri(u) @ root.T)) * 10.0 ** (columns % 3)


def _admissions(u: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "ward": [f"W{ward}" for ward in (_WARDS * u[:, 0]).astype(int)],
            "diagnosis": [f"D{code}" for code in (_DIAGNOSES * u[:, 1] ** 2).astype(int)],
            "age": (20 + 70 * np.sqrt(u[:, 2])).round(),
            "severity": u[:, 3],
            "urgent": u[:, 4] < 0.3,
        }
    )


def _code(column: pd.Series) -> np.ndarray:
    return column.str[1:].astype(int).to_numpy()


def _recovery(x: pd.DataFrame) -> Floats:
    response = np.array([1.2, -0.2, 0.5])[_code(x.diagnosis) % 3]
    return by_arm(-0.02 * x.age - x.severity, response * (0.4 + x.severity))


def _complications(x: pd.DataFrame) -> Floats:
    risky = _WARD_RISK[_code(x.ward)] > 0.6
    return by_arm(0.05 + 0.08 * x.urgent, 0.3 * risky + 0.002 * x.age)


UNSEEN_SCENARIOS = {
    "unseen_interactions": Scenario(
        n=3000,
        max_harm=0.06,
        propensity=lambda x: 0.35 + 0.3 * x[:, 3],
        outcome=_responders,
        adverse=lambda x: by_arm(0.08, 0.04 + 0.55 * abs(x[:, 0] - x[:, 4])),
    ),
    "unseen_skewed": Scenario(
        n=2000,
        max_harm=0.07,
        covariates=_chained_exponentials,
        dimensions=9,
        propensity=lambda x: 0.75 - 0.55 * np.exp(-x[:, 3]),
        outcome=lambda x: by_arm(
            2 + np.sqrt(x[:, 3]), 2.2 * np.exp(-x[:, 1] / 8) + 0.4 * np.tanh(x[:, 6]) - 0.7
        ),
        adverse=lambda x: by_arm(
            0.05 + 0.15 * np.tanh(x[:, 3] / 2), 0.04 + 0.5 * x[:, 5] ** 2 / (120**2 + x[:, 5] ** 2)
        ),
        noise=_GAMMA,
    ),
    "unseen_noise_columns": Scenario(
        n=3000,
        max_harm=0.06,
        covariates=lambda u: np.where(np.arange(u.shape[1]) % 3 == 0, u < 0.4, u),
        dimensions=60,
        propensity=lambda x: 0.4 + 0.2 * x[:, 9],
        outcome=lambda x: ndtr(
            by_arm(0.5 * x[:, 9] - x[:, 44], 1 - 6 * (x[:, 17] - 0.5) ** 2 - 0.5 * x[:, 33])
        ),
        adverse=lambda x: by_arm(0.06 + 0.06 * x[:, 9], 0.06 + 0.7 * np.maximum(x[:, 52] - 0.4, 0)),
    ),
    "unseen_many_levels": Scenario(
        n=2500,
        max_harm=0.08,
        covariates=_admissions,
        dimensions=5,
        propensity=lambda x: 0.35 + 0.2 * x.severity + 0.15 * x.urgent,
        outcome=_recovery,
        adverse=_complications,
        noise=NORMAL,
    ),
    "unseen_small_study": Scenario(
        n=300,
        max_harm=0.13,
        covariates=ndtri,
        dimensions=5,
        propensity=lambda x: 0.5 + 0.1 * np.tanh(x[:, 0]),
        outcome=lambda x: by_arm(0.3 + 0.1 * np.tanh(x[:, 0]), 0.55 * expit(3 * x[:, 2]) - 0.05),
        adverse=lambda x: ndtr(by_arm(-1.5, 1 + 0.4 * x[:, 4] - 0.2 * x[:, 2])),
    ),
    "unseen_protective": Scenario(
        n=2000,
        max_harm=0.03,
        dimensions=8,
        propensity=lambda x: 0.6 - 0.25 * x[:, 5] ** 2,
        outcome=lambda x: by_arm(np.cos(3 * x[:, 5]), 0.5 + 0.6 * np.cos(5 * x[:, 2])),
        adverse=lambda x: expit(
            by_arm(-2.2 + 1.8 * (x[:, 5] > 0.7), np.where(x[:, 5] > 0.7, -0.9, 1 + x[:, 7]))
        ),
        noise=NORMAL,
    ),
}
