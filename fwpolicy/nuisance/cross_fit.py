"""Fit every model leaving out each pair of folds, so that each row both teaches and certifies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.balance.error_products import estimate_error_products
from fwpolicy.balance.reach import assigned_weights, doubt_balance
from fwpolicy.inference.scores import Observations
from fwpolicy.nuisance.design import find_confounders, fit_design
from fwpolicy.nuisance.fitter import Fitter
from fwpolicy.nuisance.terms import expand
from fwpolicy.nuisance.user_learner import PROPENSITY
from fwpolicy.runtime.threads import ONE_BLAS_THREAD
from fwpolicy.study.study import Study


@dataclass(frozen=True)
class Nuisances:
    """Out-of-fold predictions, by the name of the response.

    `means[name][j, i]` never saw fold j nor row i's own fold. `chances[name][i, a]` is the chance
    of receiving arm a and having that response observed, or 0 where that all but never happens.
    """

    fold: Int[np.ndarray, " rows"]
    means: dict[str, Float[np.ndarray, "folds rows arms"]]
    chances: dict[str, Float[np.ndarray, "rows arms"]]
    basis: Float[np.ndarray, "rows columns"] | None = None
    """What the weights must balance, where any chance is estimated."""
    caveat: str | None = None
    """Why no bound from these nuisances can be certified."""

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def held_out(self, name: str) -> Float[np.ndarray, "rows arms"]:
        """Each row's prediction from models that never saw it."""
        return self.means[name][self.fold, np.arange(len(self.fold))]

    def reordered(self, rows: np.ndarray, names: Iterable[str]) -> "Nuisances":
        """Those of some responses, for the same study with its rows in another order."""
        means = {name: self.means[name][:, rows] for name in names}
        chances = {name: self.chances[name][rows] for name in means}
        basis = None if self.basis is None else self.basis[rows]
        return Nuisances(self.fold[rows], means, chances, basis, self.caveat)


def cross_fit(
    study: Study,
    fold: np.ndarray,
    learners: Mapping[str, Any],
    seed: int,
    predictions: Mapping[str, np.ndarray] | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Nuisances:
    """Estimate the nuisances. `predictions` stand in for the models of the responses they name."""
    fitter = Fitter(study, expand(study.features, study.encoder.sources), fold, seed)
    with ONE_BLAS_THREAD:
        announce("modelling who was treated")
        design = fit_design(fitter, learners.get(PROPENSITY))
        means = {}
        for name, response in study.responses.items():
            announce(f"modelling {name}")
            if predictions and name in predictions:
                means[name] = np.stack([predictions[name]] * fitter.folds)
            else:
                means[name] = fitter.without_pairs(learners.get(name), response)
    if study.propensity is not None and not design.observed:
        return Nuisances(fold, means, design.chances())
    held_out = {name: own[fold, np.arange(study.rows)] for name, own in means.items()}
    basis = find_confounders(design, held_out)
    chances = design.refitted(basis).chances()
    return Nuisances(fold, means, chances, basis.columns, doubt_balance(study, basis, chances))


def held_out_observations(
    study: Study, nuisances: Nuisances, name: str, error_products: bool
) -> Observations:
    """A response as the certificate reads it. Only the bound u needs `error_products`."""
    response, means = study.responses[name], nuisances.held_out(name)
    chances = nuisances.chances[name]
    seen = Observations(response.values, response.bounded, study.arm, means, chances, study.weights)
    if error_products:
        products = estimate_error_products(study, seen, nuisances.fold, nuisances.means[name])
        seen = replace(seen, error_products=products)
    if study.propensity is None or not response.observed.all():
        seen = replace(seen, basis=nuisances.basis, assigned=assigned_weights(study))
    return seen
