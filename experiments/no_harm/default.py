"""What `fit_no_harm` does by default, with each realisation's nuisances shared by every cell."""

from dataclasses import replace
from itertools import product

import numpy as np

from experiments.no_harm.outcomes import COSTS, REWARDS, best_gain, realise
from experiments.runner import Rows
from fwpolicy import steps

DEFAULT, TRUE_MODELS = "fwpolicy", "fwpolicy, true outcome models"


def run_default(name: str, seed: int) -> Rows:
    drawn = realise(name, seed)
    study = steps.read_study(drawn.X, treatment=drawn.treatment, outcome=drawn.outcome)
    fitted = steps.fit_nuisances(study, seed=seed)
    best = best_gain(drawn.means, drawn.max_harm) * len(drawn.X)

    def cell(method: str, nuisances: steps.Nuisances, objective: str, cost: float) -> dict:
        rho = REWARDS[objective]
        problem = steps.read_no_harm_problem(study, max_harm=drawn.max_harm, cost=cost, rho=rho)
        contrasts = steps.correct_contrasts(study, nuisances, problem, seed=seed)
        path = steps.soft_path(study, contrasts, problem, seed=seed)
        certificate = steps.certify(path, steps.score_study(study, nuisances, problem), problem)
        chance = path.policy(certificate.position).predict_proba(drawn.X)[:, 1]
        labels = {"estimator": "aipw", "objective": objective, "cost": cost, "method": method}
        return labels | drawn.score(chance, rho, cost) | {"best": best}

    true_means = np.stack([drawn.means] * fitted.folds)
    return [
        *(cell(DEFAULT, fitted, *setting) for setting in product(REWARDS, COSTS)),
        cell(TRUE_MODELS, replace(fitted, means={"outcome": true_means}), "CATE", 0.0),
    ]
