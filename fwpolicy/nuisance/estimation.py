"""`fit_nuisances`: from the user's folds, learners and predictions to cross-fitted nuisances."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fwpolicy.nuisance.cross_fit import Nuisances, cross_fit, split_again
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.nuisance.user_learner import read_learners
from fwpolicy.study import checks
from fwpolicy.study.study import OUTCOME, Study


def fit_nuisances(
    study: Study,
    *,
    folds: Any = 5,
    learners: Any = None,
    predictions: Mapping[str, Any] | None = None,
    seed: int = 0,
    announce: Callable[[str], None] = lambda stage: None,
) -> Nuisances:
    """Cross-fit the propensity and each response's means. Arguments are as in `fit`.

    `announce` is told of each stage as it starts.
    """
    seed, learners = checks.check_seed(seed), read_learners(learners, study)
    given = _read_predictions(predictions, study)
    fold = assign_folds(study, folds, np.random.default_rng(seed))
    nuisances = cross_fit(study, fold, learners, seed, given, announce)
    provenance = replace(nuisances.provenance, given_folds=np.ndim(folds) > 0)
    return replace(nuisances, provenance=provenance)


def refit_means(study: Study, nuisances: Nuisances, *, learners: Any, seed: int) -> Nuisances:
    """As `split_again`, on as many folds dealt from that seed."""
    fold = assign_folds(study, nuisances.folds, np.random.default_rng(seed))
    return split_again(study, nuisances, fold, read_learners(learners, study), seed)


def _read_predictions(predictions: Any, study: Study) -> dict[str, np.ndarray]:
    """The user's means by arm, on the scale that the study keeps each response on."""
    if predictions is None:
        return {}
    if not isinstance(predictions, Mapping) or set(predictions) - set(study.responses):
        raise ValueError(f"predictions must be a dict with keys among {list(study.responses)}.")
    read = {}
    for name, given in predictions.items():
        means = checks.per_arm(given, f"predictions[{name!r}]", study.arms, study.rows)
        response = study.responses[name]
        sign = -1 if name == OUTCOME and study.lower_is_better else 1
        means = (sign * means - response.origin) / response.unit
        read[name] = means.clip(0, 1) if response.bounded else means
    return read
