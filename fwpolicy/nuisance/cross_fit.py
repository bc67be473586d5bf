"""Fit every model leaving out each pair of folds, so that each row both teaches and certifies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.nuisance import overlap
from fwpolicy.nuisance.fitter import Fitter
from fwpolicy.nuisance.folds import deal
from fwpolicy.nuisance.levels import level_shifts
from fwpolicy.nuisance.terms import expand
from fwpolicy.nuisance.user_learner import PROPENSITY
from fwpolicy.runtime.threads import ONE_BLAS_THREAD
from fwpolicy.study.cluster_labels import find_cluster_labels, mixes_arms
from fwpolicy.study.study import Study


@dataclass(frozen=True)
class Nuisances:
    """Out-of-fold predictions, by the name of the response.

    `means[name][j, i]` never saw fold j nor row i's own fold. `chances[name][i, a]` is the chance
    of receiving arm a and having that response observed, or 0 where that all but never happens.
    Where X labels the clusters, the chances and a fold's own means may have seen the cluster's
    other rows. The means that a fold's policy learns from never have.
    """

    fold: Int[np.ndarray, " rows"]
    means: dict[str, Float[np.ndarray, "folds rows arms"]]
    chances: dict[str, Float[np.ndarray, "rows arms"]]
    shifts: dict[str, Float[np.ndarray, "rows arms"]] = field(default_factory=dict)
    """What `held_out` misses of each row's categories, where the chances are estimated."""

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def held_out(self, name: str) -> Float[np.ndarray, "rows arms"]:
        """Each row's prediction from models that never saw it."""
        return self.means[name][self.fold, np.arange(len(self.fold))]

    def reordered(self, rows: np.ndarray, names: Iterable[str]) -> "Nuisances":
        """Those of some responses, for the same study with its rows in another order."""
        means = {name: self.means[name][:, rows] for name in names}
        chances, shifts = (
            {name: part[rows] for name, part in by_name.items() if name in means}
            for by_name in (self.chances, self.shifts)
        )
        return Nuisances(self.fold[rows], means, chances, shifts)


def cross_fit(
    study: Study,
    fold: np.ndarray,
    learners: Mapping[str, Any],
    seed: int,
    predictions: Mapping[str, np.ndarray] | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Nuisances:
    """Estimate the nuisances. `predictions` stand in for the models of the responses they name."""
    terms = expand(study.features, study.encoder.sources)
    fitter = scorer = observer = Fitter(study, terms, fold, seed)
    if find_cluster_labels(study):
        # Only a model that has seen other rows of a cluster can adjust for its label. That is
        # needed for who is missing and, if arms were chosen within clusters, for confounding.
        by_row = replace(study, clusters=None)
        row_fold = deal(by_row, fitter.folds, np.random.default_rng(seed))
        observer = Fitter(by_row, terms, row_fold, seed)
        if study.propensity is None and mixes_arms(study):
            scorer = observer
    with ONE_BLAS_THREAD:
        announce("modelling who was treated")
        chances = _chances(scorer, observer, learners.get(PROPENSITY))
        means, shifts, rows = {}, {}, np.arange(study.rows)
        for name, response in study.responses.items():
            announce(f"modelling {name}")
            if predictions and name in predictions:
                means[name] = np.stack([predictions[name]] * fitter.folds)
                continue
            means[name] = scored = fitter.without_pairs(learners.get(name), response)
            if scorer is not fitter:
                scored = scorer.without_pairs(learners.get(name), response)
                means[name][fold, rows] = scored[scorer.fold, rows]
            if study.propensity is None or not response.observed.all():
                shifts[name] = level_shifts(study, scorer.fold, response, scored)
    return Nuisances(fold, means, chances, shifts)


def _chances(fitter: Fitter, observer: Fitter, learner: Any) -> dict[str, np.ndarray]:
    """`fitter` models who was treated, and `observer` whose responses were seen."""
    study = fitter.study
    propensity = study.propensity
    if propensity is None:
        one_arm = np.zeros(study.rows, dtype=int)
        modelled = range(len(study.arms)) if len(study.arms) > 2 else [1]
        each = [fitter.chance(learner, one_arm, study.arm == arm) for arm in modelled]
        estimate = np.hstack(each if len(each) > 1 else [1 - each[0], *each]).clip(1e-6)
        estimate /= estimate.sum(axis=1, keepdims=True)
        propensity = overlap.calibrate(study, study.arm, estimate)
    overlap.check_overlap(study, study.arm, overlap.drop_unsupported(propensity))
    chances = {}
    for name, response in study.responses.items():
        chance = propensity
        if not response.observed.all():
            observed = observer.chance(None, study.arm, response.observed)
            seen = np.where(response.observed, study.arm, -1)
            chance = overlap.calibrate(study, seen, propensity * observed)
        chances[name] = overlap.drop_unsupported(chance)
    return chances
