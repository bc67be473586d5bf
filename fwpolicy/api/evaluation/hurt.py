"""`share_hurt`: bounds on the share of people whose outcome a policy makes worse."""

from dataclasses import astuple
from typing import Any

import numpy as np

from fwpolicy.api.evaluation.cohort import estimate_policies, read_cohort
from fwpolicy.api.evaluation.limits import odds_ratio_of
from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.report.evaluation import ShareHurt
from fwpolicy.study.study import OUTCOME


def share_hurt(
    policy: Any,
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    control: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    lower_is_better: bool | None = None,
    learners: Any = None,
    hidden_confounding: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    folds: Any = 5,
) -> ShareHurt:
    """Bound the share whom a policy hurts, for a binary outcome. Arguments are as in `evaluate`."""
    policies = {"policy": policy}
    study = read_cohort(
        policies,
        X,
        control,
        lower_is_better,
        treatment=treatment,
        outcome=outcome,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        others={"folds": folds},
    )
    if not study.responses[OUTCOME].binary:
        raise ValueError("outcome must be binary for the share of people hurt.")
    criteria: dict[str, Criterion] = {
        "lower": Criterion(OUTCOME, "least_hurt"),
        "u": Criterion(OUTCOME, "u"),
        "w": Criterion(OUTCOME, "w"),
    }
    problem = Problem(criteria, maxima={})
    problem = problem.allowing(odds_ratio_of(hidden_confounding, [policy], study))
    (estimates,), _, grounds = estimate_policies(
        policies,
        X,
        study,
        problem,
        learners=learners,
        folds=folds,
        seed=seed,
        confidence=confidence,
    )
    lower, u, w = (Estimate(*np.clip(astuple(e), 0, 1).tolist()) for e in estimates.values())
    return ShareHurt(lower, u, w, **vars(grounds))
