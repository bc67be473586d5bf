"""`evaluate`: what any given policy gains and costs, alone or against another."""

from dataclasses import replace
from typing import Any

from fwpolicy.api.evaluation.cohort import estimate_policies, read_cohort
from fwpolicy.api.evaluation.limits import beside_limits, hurt_bound_of
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import read_criteria
from fwpolicy.report.evaluation import Evaluation


def evaluate(
    policy: Any,
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    adverse: Any = None,
    versus: Any = None,
    control: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    lower_is_better: bool | None = None,
    learners: Any = None,
    cost: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
    folds: Any = 5,
) -> Evaluation:
    """Estimate a policy's gain, harms and share treated on a cohort, with one-sided bounds.

    On the study that a policy was learned from, a result in memory is judged through its held-out
    folds, and any other form of that policy is refused. A result's estimates are set beside the
    limits that it was fitted for. Arguments not listed are as in `fit`.

    Args:
        policy: A `Result` or a `Policy`; one arm's label, for everyone; a column of arms; chances,
            as a dict by arm or a (rows, arms) array with control first; or a function from X to
            any of the last three.
        versus: A second policy, in any of those forms, for the paired difference.
        control: The reference arm. By default, a learned policy's own.
        lower_is_better: By default, as the given `Result` was fitted, and otherwise False.
    """
    policies = {"policy": policy} | ({} if versus is None else {"versus": versus})
    study = read_cohort(
        policies,
        X,
        control,
        lower_is_better,
        treatment=treatment,
        outcome=outcome,
        adverse=adverse,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        others={"cost": cost, "folds": folds},
    )
    problem = Problem(read_criteria(study, cost, hurt_bound_of(policies.values(), study)), {})
    estimates, grounds = estimate_policies(
        policies,
        X,
        study,
        problem,
        learners=learners,
        folds=folds,
        seed=seed,
        confidence=confidence,
    )
    own, *other = (
        beside_limits(Evaluation(each, **vars(grounds)), given)
        for each, given in zip(estimates, policies.values(), strict=False)
    )
    if not other:
        return own
    difference = Evaluation(estimates[-1], baseline="the other", **vars(grounds))
    return replace(own, versus=other[0], difference=difference)
