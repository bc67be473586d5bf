"""Fit every model leaving out each pair of folds, so that each row both trains and certifies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.balance.reach import doubt_balance
from fwpolicy.inference.caveats import Provenance
from fwpolicy.nuisance.assignment import find_confounders, fit_assignment
from fwpolicy.nuisance.default_learner import DefaultLearner
from fwpolicy.nuisance.fitter import Fitter, Learner
from fwpolicy.nuisance.follow_up.means import fit_means
from fwpolicy.nuisance.user_learner import PROPENSITY, UserLearner
from fwpolicy.runtime.threads import ONE_BLAS_THREAD
from fwpolicy.study.response import Response
from fwpolicy.study.scales import find_scales
from fwpolicy.study.study import OUTCOME, Study


@dataclass(frozen=True)
class Nuisances:
    """Out-of-fold predictions, by the name of the response.

    `means[name][j, i]` never saw fold j nor row i's own fold. `propensity[name][i, a]` is the
    chance of receiving arm a and having that response observed, or 0 where that is all but nil.
    """

    fold: Int[np.ndarray, " rows"]
    means: dict[str, Float[np.ndarray, "folds rows arms"]]
    propensity: dict[str, Float[np.ndarray, "rows arms"]]
    basis: Float[np.ndarray, "rows columns"] | None = None
    """What the weights must balance, where any chance is estimated."""
    provenance: Provenance = field(default_factory=Provenance)
    completed: dict[str, Response] = field(default_factory=dict)
    """What stands in for each censored response, whose `propensity` is then the arm's alone."""

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def held_out(self, name: str) -> Float[np.ndarray, "rows arms"]:
        """Each row's prediction from models that never saw it."""
        return self.means[name][self.fold, np.arange(len(self.fold))]

    def reordered(self, rows: np.ndarray, names: Iterable[str]) -> "Nuisances":
        """Those of some responses, for the same study with its rows in another order."""
        means = {name: self.means[name][:, rows] for name in names}
        propensity = {name: self.propensity[name][rows] for name in means}
        basis = None if self.basis is None else self.basis[rows]
        completed = {name: own.at(rows) for name, own in self.completed.items() if name in means}
        return Nuisances(self.fold[rows], means, propensity, basis, self.provenance, completed)


def cross_fit(
    study: Study,
    fold: np.ndarray,
    estimators: Mapping[str, Any],
    seed: int,
    predictions: Mapping[str, np.ndarray] | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Nuisances:
    """Estimate the nuisances. `predictions` stand in for the models of the responses they name."""
    fitter, scales = Fitter(study, fold), find_scales(study.encoder, study.features)
    default = DefaultLearner(study.features, study.encoder.sources, seed, scales)
    own: dict[str, Learner] = {
        name: UserLearner(
            estimator, study.features, name == OUTCOME and study.lower_is_better, seed
        )
        for name, estimator in estimators.items()
    }
    with ONE_BLAS_THREAD:
        announce("modelling who was treated")
        assignment = fit_assignment(fitter, own.get(PROPENSITY, default), default, seed)
        means = {}
        for name, response in study.responses.items():
            announce(f"modelling {name}")
            if predictions and name in predictions:
                means[name] = np.stack([predictions[name]] * fitter.folds)
            elif name in assignment.follow_up:
                means[name] = fit_means(fitter, own.get(name, default), assignment.follow_up[name])
            else:
                means[name] = fitter.without_pairs(own.get(name, default), response)
    provenance = Provenance(given_predictions=tuple(predictions or ()))
    if study.propensity is not None and all(r.complete for r in study.responses.values()):
        return Nuisances(fold, means, assignment.joint(), provenance=provenance)
    held_out = {name: each[fold, np.arange(study.rows)] for name, each in means.items()}
    basis = find_confounders(assignment, held_out)
    assignment = assignment.refitted(basis)
    propensity, completed = assignment.joint(), assignment.completed
    seen = {
        name: response.observe(study.arm, held_out[name], propensity[name], study.weights)
        for name, response in (study.responses | completed).items()
    }
    provenance = replace(provenance, imbalance=doubt_balance(study, basis, seen))
    return Nuisances(fold, means, propensity, basis.columns, provenance, completed)
