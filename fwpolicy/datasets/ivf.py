"""A SIMULATED study of ovarian stimulation in IVF. Every number is invented: it is no evidence.

A higher dose raises the chance of pregnancy where the ovarian reserve is modest, and the chance of
hyperstimulation where it is large. Clinics lean towards the high dose for older patients and for
those with few follicles, so the study is mildly confounded.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri, softmax

from fwpolicy.datasets.scenario import Covariates, Floats, Scenario, by_arm

_CAUSES = {"male factor": 0.3, "unexplained": 0.3, "tubal": 0.25, "endometriosis": 0.15}
_CLINICS = {"Central": 0.35, "Harbour": 0.25, "Northside": 0.25, "University": 0.15}


def _pick(shares: dict[str, float], uniform: Floats) -> np.ndarray:
    return np.array(list(shares))[np.digitize(uniform, np.cumsum(list(shares.values()))[:-1])]


def _patients(u: Floats) -> Covariates:
    import pandas as pd

    z = ndtri(u)
    age = np.clip(35 + 4.3 * z[:, 0], 22, 45).round()
    pcos = u[:, 1] < expit(-1.8 - 0.08 * (age - 35))
    reserve = -0.09 * (age - 35) + 1.1 * pcos + 0.8 * z[:, 2] - 0.15
    amh = np.exp(0.8 + 0.7 * reserve + 0.3 * z[:, 3]).round(2)
    return pd.DataFrame(
        {
            "age": age.astype(int),
            "amh": np.where(u[:, 4] < 0.08, np.nan, amh),
            "antral_follicles": np.exp(2.5 + 0.42 * reserve + 0.2 * z[:, 5]).round().astype(int),
            "bmi": (17 + 28 * expit(-1.1 + 0.3 * pcos + 0.7 * z[:, 6])).round(1),
            "pcos": pcos,
            "cause": np.where(pcos & (u[:, 7] < 0.7), "ovulatory", _pick(_CAUSES, u[:, 8])),
            "previous_cycles": np.minimum(np.log(u[:, 9]) // np.log(0.42), 6).astype(int),
            "smoker": u[:, 10] < 0.12,
            "clinic": _pick(_CLINICS, u[:, 11]),
        }
    )


def _reserve(x: Covariates) -> Floats:
    """The ovarian reserve, roughly standardised; from the follicles alone where AMH is missing."""
    follicles = (np.log(x.antral_follicles) - 2.5) / 0.46
    hormone = ((np.log(x.amh) - 0.8) / 0.75).fillna(follicles)
    return ((follicles + hormone) / 2).to_numpy()


def _leaning(x: Covariates) -> Floats:
    """The log odds that the clinic chooses the high dose over the standard one."""
    return np.asarray(
        0.05 * (x.age - 35) - 0.3 * _reserve(x) + 0.4 * (x.clinic == "Harbour") - 0.15
    )


def _pregnancy(x: Covariates) -> Floats:
    """The chance under the standard, medium and high doses."""
    reserve = _reserve(x)
    standard = (
        -0.85
        - 0.1 * np.maximum(x.age - 33, 0)
        + 0.35 * np.tanh(reserve)
        - 0.1 * x.previous_cycles
        - 0.3 * x.smoker
        - 0.3 * (x.cause == "endometriosis")
        + 0.2 * (x.clinic == "University")
    )
    room = 1 - 0.35 * np.tanh(reserve) - 0.55 * np.tanh((x.age - 36) / 3)
    high = room + 0.4 * np.tanh((x.bmi - 24) / 4) - 0.35
    return expit(by_arm(standard, 0.55 * room - 0.05, high))


def _hyperstimulation(x: Covariates) -> Floats:
    """The chance under the standard, medium and high doses."""
    reserve = _reserve(x)
    standard = -3.3 + 0.6 * reserve + 0.4 * x.pcos - 0.04 * (x.bmi - 24)
    high = 0.6 + 1.6 * expit(2.5 * reserve)
    return expit(by_arm(standard, 0.45 * high, high))


def _cancellation(x: Covariates) -> Floats:
    """The chance that no fresh embryo is transferred, under the three doses."""
    high = 0.4 + 0.9 * expit((x.bmi - 26) / 2)
    return expit(by_arm(-2.9 + 0.05 * (x.age - 35), 0.3 * high, high))


_DOSES = Scenario(
    n=4000,
    max_harm={"hyperstimulation": 0.04, "cancellation": 0.018},
    covariates=_patients,
    dimensions=12,
    propensity=lambda x: softmax(by_arm(0, _leaning(x) / 2, _leaning(x)), axis=1),
    outcome=_pregnancy,
    adverse={"hyperstimulation": _hyperstimulation, "cancellation": _cancellation},
    labels=("standard", "medium", "high"),
)

IVF_STUDIES = {
    "ivf": replace(
        _DOSES,
        max_harm=0.04,
        propensity=lambda x: expit(_leaning(x)),
        outcome=lambda x: _pregnancy(x)[:, [0, 2]],
        adverse=lambda x: _hyperstimulation(x)[:, [0, 2]],
        labels=("standard", "high"),
    ),
    "ivf_doses": _DOSES,
}
