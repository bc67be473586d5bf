"""Fit every model leaving out each pair of folds, so that each row both teaches and certifies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from threadpoolctl import ThreadpoolController

from fwpolicy.nuisance import overlap
from fwpolicy.nuisance.default_learner import fit_default
from fwpolicy.nuisance.folds import deal
from fwpolicy.nuisance.levels import level_shifts
from fwpolicy.nuisance.terms import Terms, expand
from fwpolicy.nuisance.user_learner import PROPENSITY, fit_user
from fwpolicy.study.cluster_labels import find_cluster_labels, mixes_arms
from fwpolicy.study.study import Response, Study
from fwpolicy.threads import ONE_BLAS_THREAD, map_in_threads

_ROWS_FOR_SINGLE_FOLDS = 60_000

Predict = Callable[[np.ndarray], np.ndarray]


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
    fitter = scorer = observer = _Fitter(study, terms, fold, seed)
    if find_cluster_labels(study):
        # Only a model that has seen other rows of a cluster can adjust for its label. That is
        # needed for who is missing and, if arms were chosen within clusters, for confounding.
        by_row = replace(study, clusters=None)
        row_fold = deal(by_row, fitter.folds, np.random.default_rng(seed))
        observer = _Fitter(by_row, terms, row_fold, seed)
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


def _chances(fitter: "_Fitter", observer: "_Fitter", learner: Any) -> dict[str, np.ndarray]:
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


class _Fitter:
    """Fits one model for each set of folds left out, and predicts on those folds."""

    def __init__(self, study: Study, terms: Terms, fold: np.ndarray, seed: int) -> None:
        self.study, self.terms, self.fold, self.seed = study, terms, fold, seed
        self.folds = int(fold.max()) + 1
        self.members = [np.flatnonzero(fold == j) for j in range(self.folds)]
        self.openmp = ThreadpoolController().select(user_api="openmp")

    def chance(self, learner: Any, arm: np.ndarray, event: np.ndarray) -> np.ndarray:
        """Models of the design see no outcome, so leaving out a row's own fold is enough."""
        singles = [(j,) for j in range(self.folds)]
        found = self._predict(learner, arm, Response(event.astype(float), bounded=True), singles)
        chance = np.empty((self.study.rows, arm.max() + 1))
        for rows, (prediction,) in zip(self.members, found, strict=True):
            chance[rows] = prediction
        return chance

    def without_pairs(self, learner: Any, response: Response) -> np.ndarray:
        pairs = list(combinations(range(self.folds), 2))
        found = self._predict(learner, self.study.arm, response, pairs)
        means = np.zeros((self.folds, self.study.rows, len(self.study.arms)))
        for (j, k), (on_j, on_k) in zip(pairs, found, strict=True):
            means[k, self.members[j]], means[j, self.members[k]] = on_j, on_k
        means[self.fold, np.arange(self.study.rows)] = means.sum(axis=0) / (self.folds - 1)
        return means

    def _predict(
        self, learner: Any, arm: np.ndarray, response: Response, left_out: list[Any]
    ) -> list[list[np.ndarray]]:
        usable = response.observed & (self.study.weights > 0)

        def job(taught: np.ndarray, asked: Iterable[int]) -> dict[int, np.ndarray]:
            with self.openmp.limit(limits=1):
                predict = self._fit(learner, np.flatnonzero(taught & usable), arm, response)
                return {j: predict(self.members[j]) for j in asked}

        folds = range(self.folds)
        if learner is None and self._plentiful(usable, arm):
            # With rows to spare, the mean of one model per fold is as good, for far less work.
            own = self._map(lambda j: job(self.fold == j, set(folds) - {j}), folds)
            return [
                [np.mean([own[m][j] for m in folds if m not in out], axis=0) for j in out]
                for out in left_out
            ]
        found = self._map(lambda out: job(~np.isin(self.fold, out), out), left_out)
        return [list(predictions.values()) for predictions in found]

    def _plentiful(self, usable: np.ndarray, arm: np.ndarray) -> bool:
        cells = np.bincount(
            (arm * self.folds + self.fold)[usable], None, (arm.max() + 1) * self.folds
        )
        return usable.sum() >= _ROWS_FOR_SINGLE_FOLDS and cells.min() >= 1000

    def _fit(self, learner: Any, rows: np.ndarray, arm: np.ndarray, response: Response) -> Predict:
        data = (
            arm[rows],
            response.values[rows],
            self.study.weights[rows],
            response.bounded,
            self.seed,
        )
        if learner is None:
            default = fit_default(self.terms.take(rows), *data)
            return lambda new: default(self.terms.take(new))
        own = fit_user(learner, self.study.features[rows], *data)
        return lambda new: own(self.study.features[new])

    def _map(self, job: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return map_in_threads(job, items, self.study.rows)
