"""The bounds under hidden confounding on a real registry, beside a linear program's.

python -m experiments.catheter FILE

FILE is the SUPPORT study of right heart catheterisation (Connors et al., 1996) as CSV: 51
covariates, and then `catheter`, `dead_30d` and `long_stay`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

import fwpolicy as fw
from experiments.markdown import table
from fwpolicy import steps

COVARIATES, RATIOS = 51, (1, 1.1, 1.25, 1.5, 2)


def extreme_mean(
    values: np.ndarray, predicted: np.ndarray, propensity: np.ndarray, ratio: float
) -> float:
    """One arm's largest mean over Tan's weights that keep the totals of 1 and of the quantile."""
    odds, quantile = 1 / propensity - 1, predicted > 1 / (ratio + 1)
    kept = np.array([np.ones(len(values)), quantile])
    bounds = np.column_stack([1 + odds / ratio, 1 + odds * ratio])
    return -linprog(-values, A_eq=kept, b_eq=kept @ (1 + odds), bounds=bounds).fun / sum(1 + odds)


def by_program(X: pd.DataFrame, arm: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """The least and the largest effect at each ratio, from cross-fitted logistic models."""
    columns = pd.get_dummies(X, dummy_na=True).astype(float)
    columns = scale(columns.fillna(columns.median()))

    def fitted(rows: np.ndarray, target: np.ndarray) -> np.ndarray:
        model, folds = LogisticRegression(C=0.03), KFold(5, shuffle=True, random_state=0)
        return cross_val_predict(
            model, columns[rows], target[rows], cv=folds, method="predict_proba"
        )

    chances, ends = fitted(np.ones(len(arm), bool), arm), []
    for own in (0, 1):
        rows = arm == own
        given, risks = chances[rows, own], fitted(rows, dead)
        highest = [extreme_mean(dead[rows], risks[:, 1], given, ratio) for ratio in RATIOS]
        lowest = [1 - extreme_mean(1 - dead[rows], risks[:, 0], given, ratio) for ratio in RATIOS]
        ends.append(np.column_stack([lowest, highest]))
    return ends[1] - ends[0][:, ::-1]


def by_scores(X: pd.DataFrame, arm: np.ndarray, dead: np.ndarray) -> np.ndarray:
    """The same from the scores, with no margin and then with it, among those with overlap."""
    study = steps.read_study(X, treatment=arm, outcome=dead)
    nuisances = steps.fit_nuisances(study)
    everyone = nuisances.propensity["outcome"].all(axis=1)[None, :, None] * 1.0
    rows = []
    for ratio in RATIOS:
        problem = steps.read_problem(study, hidden_confounding=ratio)
        scores = steps.score_study(study, nuisances, problem)
        found = (steps.estimate(everyone, scores, problem, confidence=c) for c in (0.500001, 0.95))
        rows.append([end for (own,) in found for end in (own["gain"].lower, own["gain"].upper)])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.catheter")
    parser.add_argument("file", type=Path)
    study = pd.read_csv(parser.parse_args().file)
    X = study.iloc[:, :COVARIATES]
    data = X, study.catheter.to_numpy(), study.dead_30d.to_numpy()
    ranges = 1000 * np.hstack([by_program(*data), by_scores(*data)]).reshape(len(RATIOS), 3, 2)
    header = ["odds ratio", "the linear program", "fwpolicy", "with its 95% margins"]
    lines = [
        [ratio, *("{:.0f} to {:.0f}".format(*ends) for ends in own)]
        for ratio, own in zip(RATIOS, ranges, strict=True)
    ]
    print(table(header, lines), end="\n\n")
    roles = {"treatment": study.catheter, "outcome": study.long_stay, "adverse": study.dead_30d}
    print(fw.fit(X, **roles, control=1, lower_is_better=True, max_harm=0.02))


if __name__ == "__main__":
    main()
