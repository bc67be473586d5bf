"""How to fit, checked against the study before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fwpolicy.nuisance.user_learner import read_learners
from fwpolicy.study import checks
from fwpolicy.study.study import OUTCOME, Study

_CORRECTIONS = ("sieve", "none")


@dataclass(frozen=True)
class Options:
    confidence: float
    seed: int
    learners: dict[str, Any]
    predictions: dict[str, np.ndarray]
    policy_columns: tuple[str, ...]
    folds: Any
    correction: str
    progress: bool


def read_options(
    study: Study,
    *,
    confidence: Any = 0.95,
    seed: Any = 0,
    learners: Any = None,
    predictions: Any = None,
    policy_columns: Any = None,
    folds: Any = 5,
    correction: Any = "sieve",
    progress: bool = False,
) -> Options:
    if correction not in _CORRECTIONS:
        raise ValueError(f"correction must be one of {_CORRECTIONS}, not {correction!r}.")
    return Options(
        confidence=checks.check_number(confidence, "confidence", 0.5, 0.999999),
        seed=checks.check_seed(seed),
        learners=read_learners(learners, study),
        predictions=_read_predictions(predictions, study),
        policy_columns=_read_policy_columns(policy_columns, study),
        folds=folds,
        correction=correction,
        progress=progress,
    )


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


def _read_policy_columns(columns: Any, study: Study) -> tuple[str, ...]:
    names = study.encoder.names
    if columns is None:
        return names
    by_position: dict[Any, str] = dict(enumerate(names)) if study.encoder.positional else {}
    given = [columns] if isinstance(columns, str | int) else list(columns)
    wanted = tuple(by_position.get(column, str(column)) for column in given)
    if not wanted or set(wanted) - set(names):
        unknown = [name for name in wanted if name not in names]
        raise ValueError(f"policy_columns must name columns of X, unlike {unknown}.")
    return wanted
