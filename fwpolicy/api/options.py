"""How to fit, checked against the study before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.user_learner import read_learners
from fwpolicy.problem.problem import Problem
from fwpolicy.study import checks
from fwpolicy.study.cluster_labels import find_cluster_labels
from fwpolicy.study.study import OUTCOME, Study

_RULES = ("sharp", "smooth")
_CORRECTIONS = ("sieve", "targeting", "none")
_LARGEST_LAMBDA, _LARGEST_BETA = 1e6, 100.0
_OWN_PREDICTIONS = (
    "The policy learned from predictions that you supplied. Unless their models never saw this "
    "study, each fold's policy has seen that fold's outcomes, and the bounds can be too narrow."
)
_OWN_FOLDS = (
    "You supplied the folds. If they differ from each other, as sites or periods do, the bounds "
    "can be wrong, and no check can rule that out. Pass a number of folds instead. Give a few "
    "sites as a covariate, and many groups of related rows as clusters=."
)
_NO_LABELS = (
    "With clusters, the certificate covers new clusters too, so the policy cannot read their "
    "labels. For a policy for these same sites, keep the site as a covariate and give no clusters."
)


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
    rule: str
    lambdas: tuple[float, ...] | None
    betas: tuple[float, ...] | None

    def caveat(self, nuisances: Nuisances) -> str | None:
        """Why a policy that is learned with these options cannot be certified with `nuisances`."""
        reasons = [_OWN_PREDICTIONS] * bool(self.predictions) + [_OWN_FOLDS] * np.ndim(self.folds)
        return " ".join(filter(None, [*reasons, nuisances.caveat])) or None

    def check_suits(self, problem: Problem) -> None:
        if not self.policy_columns:
            raise ValueError(f"Every column of X labels the clusters. {_NO_LABELS}")
        if self.rule == "smooth" and len(problem.maxima) > 1:
            raise ValueError(
                f"rule='smooth' takes one limit, not {list(problem.maxima)}. "
                "Use rule='sharp' for several."
            )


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
    rule: Any = "sharp",
    lambdas: Any = None,
    betas: Any = None,
) -> Options:
    _check_rule(study, rule, correction, has_grid=lambdas is not None or betas is not None)
    return Options(
        confidence=checks.check_number(confidence, "confidence", 0.5, 0.999999),
        seed=checks.check_seed(seed),
        learners=read_learners(learners, study),
        predictions=_read_predictions(predictions, study),
        policy_columns=_read_policy_columns(policy_columns, study),
        folds=folds,
        correction=correction,
        progress=progress,
        rule=rule,
        lambdas=_read_grid(lambdas, "lambdas", _LARGEST_LAMBDA),
        betas=_read_grid(betas, "betas", _LARGEST_BETA),
    )


def _check_rule(study: Study, rule: Any, correction: Any, has_grid: bool) -> None:
    for name, value, known in ("rule", rule, _RULES), ("correction", correction, _CORRECTIONS):
        if not isinstance(value, str) or value not in known:
            raise ValueError(f"{name} must be one of {known}, not {value!r}.")
    if rule == "smooth" and len(study.arms) > 2:
        raise ValueError(f"rule='smooth' takes two arms, not {study.arms}. Use rule='sharp'.")
    if rule == "sharp" and has_grid:
        raise ValueError(
            "lambdas and betas need rule='smooth'. The sharp rule covers every λ and has no β."
        )
    if rule == "sharp" and correction == "targeting":
        raise ValueError(
            "correction='targeting' needs rule='smooth', as it corrects at one λ and β at a time. "
            "The sharp rule takes 'sieve' or 'none'."
        )


def _read_grid(given: Any, name: str, largest: float) -> tuple[float, ...] | None:
    if given is None:
        return None
    message = f"{name} must be one or more numbers from 0 to {largest:,.0f}, not {given!r}."
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError(message) from None
    numbers = values.dtype.kind in "iuf" and values.ndim <= 1 and values.size > 0
    if not numbers or not ((values >= 0) & (values <= largest)).all():
        raise ValueError(message)
    return tuple(np.unique(values).astype(float).tolist())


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
    names, labels = study.encoder.names, find_cluster_labels(study)
    if columns is None:
        return tuple(name for name in names if name not in labels)
    by_position: dict[Any, str] = dict(enumerate(names)) if study.encoder.positional else {}
    given = [columns] if isinstance(columns, str | int) else list(columns)
    wanted = tuple(by_position.get(column, str(column)) for column in given)
    if not wanted or set(wanted) - set(names):
        unknown = [name for name in wanted if name not in names]
        raise ValueError(f"policy_columns must name columns of X, unlike {unknown}.")
    if refused := [name for name in wanted if name in labels]:
        raise ValueError(f"policy_columns has {refused}, which label the clusters. {_NO_LABELS}")
    return wanted
