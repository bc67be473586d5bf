"""What `fit_no_harm` does by default, with each realisation's nuisances shared by every cell."""

from dataclasses import replace
from itertools import product

import numpy as np

from experiments.no_harm.outcomes import COSTS, REWARDS, best_gain, realise
from experiments.runner import Rows
from fwpolicy import fit_no_harm
from fwpolicy.api.flow import solve_folds
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.problem.no_harm import read_no_harm_problem
from fwpolicy.study.study import OUTCOME

DEFAULT, TRUE_MODELS = "fwpolicy", "fwpolicy, true outcome models"


def run_default(name: str, seed: int) -> Rows:
    drawn = realise(name, seed)
    first = fit_no_harm(
        drawn.X,
        treatment=drawn.treatment,
        outcome=drawn.outcome,
        max_harm=drawn.max_harm,
        seed=seed,
    )
    fitted = first.fitted
    assert fitted is not None
    best = best_gain(drawn.means, drawn.max_harm) * len(drawn.X)

    def cell(method: str, nuisances: Nuisances, objective: str, cost: float) -> dict:
        study, rho = fitted.study, REWARDS[objective]
        problem = read_no_harm_problem(study, max_harm=drawn.max_harm, cost=cost, rho=rho)
        result = first
        if (method, rho, cost) != (DEFAULT, 1, 0):
            result = solve_folds(study, nuisances, problem, fitted.options).certify(problem)
        chance = result.policy.predict_proba(drawn.X)[:, 1]
        labels = {"estimator": "aipw", "objective": objective, "cost": cost, "method": method}
        return labels | drawn.score(chance, rho, cost) | {"best": best}

    true_means = np.stack([drawn.means] * fitted.nuisances.folds)
    return [
        *(cell(DEFAULT, fitted.nuisances, *setting) for setting in product(REWARDS, COSTS)),
        cell(TRUE_MODELS, replace(fitted.nuisances, means={OUTCOME: true_means}), "CATE", 0.0),
    ]
