"""Fit a learner once for each set of folds left out."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float
from threadpoolctl import ThreadpoolController

from fwpolicy.runtime.threads import map_in_threads, threaded_size
from fwpolicy.study.response import Response
from fwpolicy.study.study import Study

_ROWS_FOR_SINGLE_FOLDS = 60_000


class Learner(Protocol):
    """A model of a response's mean under each arm. It is built on the features of every row."""

    averages_folds: bool
    """Whether, with rows to spare, the mean of one model per fold is as good as one on them all."""

    def fit(
        self, rows: np.ndarray, arm: np.ndarray, response: Response, weights: np.ndarray
    ) -> Callable[[np.ndarray], Float[np.ndarray, "rows arms"]]:
        """Train on `rows` alone, and return the function from other rows to their predictions."""


class Fitter:
    """Fits one model for each set of folds left out, and predicts on those folds."""

    def __init__(self, study: Study, fold: np.ndarray) -> None:
        self.study, self.fold = study, fold
        self.folds = int(fold.max()) + 1
        self.members = [np.flatnonzero(fold == j) for j in range(self.folds)]
        self.openmp = ThreadpoolController().select(user_api="openmp")

    def probability(self, learner: Learner, arm: np.ndarray, event: np.ndarray) -> np.ndarray:
        """Models of the design see no outcome, so leaving out a row's own fold is enough."""
        singles = [(j,) for j in range(self.folds)]
        found = self._predict(learner, arm, Response(event.astype(float), bounded=True), singles)
        probability = np.empty((self.study.rows, arm.max() + 1))
        for rows, (prediction,) in zip(self.members, found, strict=True):
            probability[rows] = prediction
        return probability

    def without_pairs(self, learner: Learner, response: Response) -> np.ndarray:
        pairs = list(combinations(range(self.folds), 2))
        found = self._predict(learner, self.study.arm, response, pairs)
        means = np.zeros((self.folds, self.study.rows, len(self.study.arms)))
        for (j, k), (on_j, on_k) in zip(pairs, found, strict=True):
            means[k, self.members[j]], means[j, self.members[k]] = on_j, on_k
        means[self.fold, np.arange(self.study.rows)] = means.sum(axis=0) / (self.folds - 1)
        return means

    def _predict(
        self, learner: Learner, arm: np.ndarray, response: Response, left_out: list[Any]
    ) -> list[list[np.ndarray]]:
        usable = response.observed & (self.study.weights > 0)

        def job(training: np.ndarray, asked: Iterable[int]) -> dict[int, np.ndarray]:
            with self.openmp.limit(limits=1):
                rows = np.flatnonzero(training & usable)
                predict = learner.fit(rows, arm, response, self.study.weights)
                return {j: predict(self.members[j]) for j in asked}

        folds = range(self.folds)
        if learner.averages_folds and self._plentiful(usable, arm):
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

    def _map(self, job: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return map_in_threads(job, items, threaded_size(self.study.features))
