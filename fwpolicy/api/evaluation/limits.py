"""Set a result's estimates on a cohort beside the limits that it was fitted for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fwpolicy.api.result import Result
from fwpolicy.diagnostics.records import StudySummary
from fwpolicy.problem.criteria import HURT
from fwpolicy.report.evaluation import Evaluation
from fwpolicy.report.wording import amount, column_name
from fwpolicy.study.study import OUTCOME, Study


def hurt_bound_of(policies: Iterable[Any], study: Study) -> str | None:
    """The bound on the share hurt that the first result with such a limit had, if it applies."""
    limited = (given for given in policies if isinstance(given, Result) and HURT in given.limits)
    bound = next((result.facts.hurt_bound for result in limited), None)
    return bound if study.responses[OUTCOME].binary else None


def beside_limits(found: Evaluation, given: Any) -> Evaluation:
    """Only a result knows its limits. Any other form of policy is left as it is."""
    if not isinstance(given, Result):
        return found
    limits, unchecked = {}, []
    for name, limit in given.limits.items():
        if (here := _in_cohort(name, given.facts, found.facts)) in found.estimates:
            limits[here] = limit
        else:
            unchecked.append(amount(given, name, limit.maximum))
    return replace(found, limits=limits, unchecked=tuple(unchecked), was_certified=given.certified)


def _in_cohort(name: str, fit: StudySummary, cohort: StudySummary) -> str:
    """The cohort's name for a limited quantity, or "" where it measures something else."""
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
