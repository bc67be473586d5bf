"""`evaluate`: what any given policy gains and costs, alone or against another."""

from dataclasses import replace
from typing import Any

from fwpolicy.api.evaluation.cohort import estimate_policies, read_cohort
from fwpolicy.api.evaluation.limits import (
    beside_limits,
    group_limits_of,
    hurt_bound_of,
    limits_groups,
    odds_ratio_of,
)
from fwpolicy.problem.criteria import IN_ANY_GROUP
from fwpolicy.problem.groups import limit_groups
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import read_criteria
from fwpolicy.report.evaluation import Evaluation
from fwpolicy.study.grouping import add_groups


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
    groups: Any = None,
    hidden_confounding: float | None = None,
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
        hidden_confounding: By default, as the given `Result` was fitted unless `propensity` is
            known, and otherwise 1.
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
        others={"cost": cost, "folds": folds, "groups": groups},
    )
    problem = Problem(read_criteria(study, cost, hurt_bound_of(policies.values(), study)), {})
    study = add_groups(study, groups, limited=any(map(limits_groups, policies.values())))
    problem = limit_groups(problem, study, group_limits_of(policies.values(), study, problem))
    problem = problem.allowing(odds_ratio_of(hidden_confounding, policies.values(), study))
    estimates, by_group, grounds = estimate_policies(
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
        beside_limits(Evaluation(each, by_group=within, **vars(grounds)), given)
        for each, within, given in zip(estimates, by_group, policies.values(), strict=False)
    )
    if not other:
        return own
    paired = {n: e for n, e in estimates[-1].items() if not n.endswith(IN_ANY_GROUP)}
    difference = Evaluation(paired, baseline="the other", by_group=by_group[-1], **vars(grounds))
    return replace(own, versus=other[0], difference=difference)
