"""Set a result's estimates on a cohort beside the limits that it was fitted for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fwpolicy.api.result import Result
from fwpolicy.diagnostics.records import StudySummary
from fwpolicy.diagnostics.summary import summarise_study
from fwpolicy.problem.criteria import HURT, IN_ANY_GROUP
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import check_odds_ratio
from fwpolicy.report.evaluation import Evaluation
from fwpolicy.report.wording import amount, column_name
from fwpolicy.study.groups import Group
from fwpolicy.study.study import OUTCOME, Study
from fwpolicy.study.table import label


def hurt_bound_of(policies: Iterable[Any], study: Study) -> str | None:
    """The bound on the share hurt that the first result with such a limit had, if it applies."""
    limited = (given for given in policies if isinstance(given, Result) and HURT in given.limits)
    bound = next((result.facts.hurt_bound for result in limited), None)
    return bound if study.responses[OUTCOME].binary else None


def odds_ratio_of(given: Any, policies: Iterable[Any], study: Study) -> float:
    """The hidden confounding to allow for. Known propensities leave no room for a result's own."""
    if given is not None:
        return check_odds_ratio(given)
    fitted = [own.facts.hidden_confounding for own in policies if isinstance(own, Result)]
    return max(fitted, default=1.0) if study.propensity is None else 1.0


def limits_groups(given: Any) -> bool:
    return isinstance(given, Result) and any(n.endswith(IN_ANY_GROUP) for n in given.limits)


def group_limits_of(policies: Iterable[Any], study: Study, problem: Problem) -> dict[str, float]:
    """The limits within groups of the first result that had these very groups, by their harms."""
    if study.groups is None or study.groups.merged:
        return {}
    for result in filter(limits_groups, policies):
        if _labels(own.group for own in result.by_group) == _labels(study.groups.each):
            cohort = summarise_study(study, problem, np.zeros(study.rows), study.weights)
            named = {_in_cohort(n, result.facts, cohort): own for n, own in result.limits.items()}
            return {
                name.removesuffix(IN_ANY_GROUP): limit.maximum
                for name, limit in named.items()
                if name.endswith(IN_ANY_GROUP)
            }
    return {}


def _labels(groups: Iterable[Group]) -> list[str]:
    return sorted(label(group.label) for group in groups)


def beside_limits(found: Evaluation, given: Any) -> Evaluation:
    """Only a result knows its limits. Any other form of policy is left as it is."""
    if not isinstance(given, Result):
        return found
    limits, unchecked = {}, []
    fit, cohort = (_labels(own.group for own in each.by_group) for each in (given, found))
    same_groups = fit == cohort
    for name, limit in given.limits.items():
        here = _in_cohort(name, given.facts, found.facts)
        if here in found.estimates and (same_groups or not here.endswith(IN_ANY_GROUP)):
            limits[here] = limit
        else:
            unchecked.append(amount(given, name, limit.maximum))
    return replace(found, limits=limits, unchecked=tuple(unchecked), was_certified=given.certified)


def _in_cohort(name: str, fit: StudySummary, cohort: StudySummary) -> str:
    """The cohort's name for a limited quantity, or "" where it measures something else."""
    if name.endswith(IN_ANY_GROUP):
        harm = _in_cohort(name.removesuffix(IN_ANY_GROUP), fit, cohort)
        return harm and harm + IN_ANY_GROUP
    if name == HURT:
        same = fit.hurt_bound == cohort.hurt_bound and _may_be_same(fit, OUTCOME, cohort, OUTCOME)
        return name * same
    if name not in fit.events:
        return name
    if len(fit.events) == len(cohort.events) == 1:
        (event,) = cohort.events
        return event * _may_be_same(fit, name, cohort, event)
    own = column_name(fit, name)
    event = next((event for event in cohort.events if column_name(cohort, event) == own), "")
    return event * _may_be_same(fit, name, cohort, event)


def _may_be_same(fit: StudySummary, name: str, cohort: StudySummary, other: str) -> bool:
    names = {column_name(fit, name), column_name(cohort, other)}
    ends = {own.time for own in (fit.horizons.get(name), cohort.horizons.get(other)) if own}
    return (None in names or len(names) == 1) and len(ends) <= 1
