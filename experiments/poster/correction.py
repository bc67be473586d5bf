"""What the correction buys, as the outcome models get worse."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import fwpolicy as fw
from experiments import style, truth
from experiments.composed import Composed
from experiments.poster.published import true_terms
from experiments.poster.setting import BETA, LAMBDAS, Setting, score
from fwpolicy.steps import SmoothPath

_SCENARIO = "binary"
_LEARNERS = {
    "default": None,
    "k-NN": KNeighborsRegressor(50),
    "constant": DummyRegressor(),
}
_CORRECTIONS = {"none": style.GREY, "sieve": style.BLUE, "targeting": style.ORANGE}
_PANELS = {
    "harm_error": ("Error of the plug-in S", "mean absolute error"),
    "regret": ("Regret in the Lagrangian", "true L minus the oracle's"),
    "share": ("Certified gain", "share of the best gain"),
}


def figures(setting: Setting) -> dict[str, Figure]:
    rows = measure(setting)
    study = (
        f"Corrections on “{_SCENARIO}”, n = {setting.rows:,}: "
        f"means of {setting.draws} draws, ± 1 standard error"
    )
    figure, every = style.panels(1, len(_PANELS), 2.8, study)
    for axes, (value, (title, unit)) in zip(every, _PANELS.items(), strict=True):
        style.draw_bars(axes, rows, value, "learners", _CORRECTIONS)
        axes.set(xlabel="models of μ and ν", ylabel=unit, title=title)
    style.legend(figure)
    return {"correction": figure}


def measure(setting: Setting) -> pd.DataFrame:
    rows = []
    for seed in range(setting.draws):
        study = fw.datasets.simulate(_SCENARIO, setting.rows, seed)
        for name in setting.learners:
            fits = Composed(study, learners=_LEARNERS[name], seed=seed)
            rows += [
                {"learners": name, "method": method}
                | score(_SCENARIO, fits.policy(fits.smooth(method, betas=BETA)))
                | _errors(fits.smooth(method, betas=BETA, lambdas=LAMBDAS), setting.rows)
                for method in setting.corrections
            ]
    return pd.DataFrame(rows)


def _errors(path: SmoothPath, rows: int) -> dict[str, Any]:
    """Each fold's solutions against the truth on fresh rows, averaged over folds and `LAMBDAS`."""
    fresh = truth.population(_SCENARIO)
    first = slice(1 << (rows - 1).bit_length())  # Sobol points are even in powers of two.
    X, benefit, harm = fresh.X[first], fresh.benefit[first], fresh.harm[first]
    oracle = fw.solve(X, benefit=benefit, harm=harm, lambdas=LAMBDAS, betas=[BETA])
    features = path.encoder.features(X)
    regrets, errors = [], []
    for curve in (track.curve for track in path.tracks):
        rising = np.s_[:0:-1]
        psi = curve.psi(features)[..., 0].T[rising]
        lagrangian, _, true_harm = true_terms(psi, benefit, harm, max_harm=0)
        regrets.append(lagrangian - np.asarray(oracle.lagrangian)[0])
        errors.append(np.abs(curve.harms[rising] - true_harm))
    return {"regret": np.mean(regrets), "harm_error": np.mean(errors)}
