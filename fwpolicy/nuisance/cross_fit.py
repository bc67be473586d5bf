"""Fit every model leaving out each pair of folds, so that each row both trains and certifies."""

from collections import defaultdict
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
from fwpolicy.nuisance.follow_up.model import FollowUp
from fwpolicy.nuisance.user_learner import PROPENSITY, UserLearner
from fwpolicy.runtime.threads import ONE_BLAS_THREAD
from fwpolicy.study.response import Response
from fwpolicy.study.scale_search import find_scales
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
    follow_up: dict[str, FollowUp] = field(default_factory=dict)
    """The model of each censored response's times."""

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
    fitter, learners = Fitter(study, fold), _learners(study, estimators, seed)
    with ONE_BLAS_THREAD:
        announce("modelling who was treated")
        assignment = fit_assignment(fitter, learners[PROPENSITY], learners[None], seed)
        means = {}
        for name in study.responses:
            announce(f"modelling {name}")
            if predictions and name in predictions:
                means[name] = np.stack([predictions[name]] * fitter.folds)
            else:
                means[name] = _fit_response(fitter, learners[name], name, assignment.follow_up)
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
    return Nuisances(
        fold, means, propensity, basis.columns, provenance, completed, assignment.follow_up
    )


def split_again(
    study: Study, nuisances: Nuisances, fold: np.ndarray, estimators: Mapping[str, Any], seed: int
) -> Nuisances:
    """The responses' means on other folds, for learning a policy. The weights stay as they were."""
    fitter, learners = Fitter(study, fold), _learners(study, estimators, seed)
    with ONE_BLAS_THREAD:
        means = {
            name: _fit_response(fitter, learners[name], name, nuisances.follow_up)
            for name in study.responses
        }
    return replace(nuisances, fold=fold, means=means)


def _learners(study: Study, estimators: Mapping[str, Any], seed: int) -> dict[str | None, Learner]:
    """The user's by name, and the default under any other key."""
    scales = find_scales(study.encoder, study.features)
    default = DefaultLearner(study.features, study.encoder.sources, seed, scales)
    learners: dict[str | None, Learner] = defaultdict(lambda: default)
    for name, estimator in estimators.items():
        reverse = name == OUTCOME and study.lower_is_better
        learners[name] = UserLearner(estimator, study.features, reverse, seed)
    return learners


def _fit_response(
    fitter: Fitter, learner: Learner, name: str, follow_up: Mapping[str, FollowUp]
) -> Float[np.ndarray, "folds rows arms"]:
    if name in follow_up:
        return fit_means(fitter, learner, follow_up[name])
    return fitter.without_pairs(learner, fitter.study.responses[name])
