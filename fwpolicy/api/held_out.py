"""A study's out-of-fold nuisances and scores, as frames in the user's units and row order."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fwpolicy.api.effects import effect_columns
from fwpolicy.study.study import OUTCOME
from fwpolicy.study.table import label

if TYPE_CHECKING:
    from fwpolicy.api.fitted import Fitted


def nuisance_frame(fitted: "Fitted") -> pd.DataFrame:
    study, nuisances = fitted.study, fitted.nuisances
    chances = nuisances.propensity
    if all(np.array_equal(own, chances[OUTCOME]) for own in chances.values()):
        by_arm = {"propensity": chances[OUTCOME]}
    else:
        by_arm = {f"propensity_{name}": own for name, own in chances.items()}
    for name, response in study.responses.items():
        sign = -1 if name == OUTCOME and study.lower_is_better else 1
        by_arm[name] = sign * (response.origin + response.unit * nuisances.held_out(name))
    columns = {
        f"{name}_{label(arm)}": column
        for name, values in by_arm.items()
        for arm, column in zip(study.arms, values.T, strict=True)
    }
    return pd.DataFrame({"fold": nuisances.fold} | columns, study.index)


def score_frame(fitted: "Fitted") -> pd.DataFrame:
    scores, modelled = fitted.scores, fitted.problem.modelled
    values = [scores.values[:, :, scores.names.index(n), 0] * c.unit for n, c in modelled.items()]
    columns = effect_columns(list(modelled), fitted.study.arms)
    return pd.DataFrame(np.hstack(values), fitted.study.index, columns)
