"""A problem, from the user's arguments."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fwpolicy.problem.criteria import COST, GAIN, HURT, IN_ANY_GROUP, TREATED, Criterion
from fwpolicy.problem.groups import limit_groups
from fwpolicy.problem.problem import Problem
from fwpolicy.study import checks
from fwpolicy.study.confounding import STRONGEST
from fwpolicy.study.spending import check_cost
from fwpolicy.study.study import OUTCOME, Study

_AS_A_SHARE = " It is a share of everyone: 0.01 is 10 in 1,000."


def read_criteria(
    study: Study, cost: Any = None, hurt_bound: str | None = None
) -> dict[str, Criterion]:
    """The gain, each adverse event, the share treated and, if asked, cost and the share hurt."""
    if reserved := [name for name in study.responses if IN_ANY_GROUP in name]:
        raise ValueError(f"adverse cannot use the name {reserved[0]!r}. Choose another string.")
    criteria = {GAIN: Criterion(OUTCOME, unit=study.responses[OUTCOME].unit)}
    criteria |= {name: Criterion(name) for name in study.responses if name != OUTCOME}
    if hurt_bound is not None:
        criteria[HURT] = hurt_criterion(study, hurt_bound)
    if cost is not None:
        criteria[COST] = Criterion(None, offset=read_cost(cost, study))
    return criteria | {TREATED: Criterion(None, offset=1.0)}


def read_problem(
    study: Study,
    *,
    max_harm: Any = None,
    max_treated: Any = None,
    cost: Any = None,
    max_cost: Any = None,
    max_hurt: Any = None,
    hurt_bound: str = "u",
    max_group_harm: Any = None,
    hidden_confounding: Any = 1.0,
) -> Problem:
    """The gain, under any limits on adverse events and more. Arguments are as in `fit`."""
    events = [name for name in study.responses if name != OUTCOME]
    by_group = _read_group_maxima(events, max_hurt is not None, max_group_harm)
    if max_harm is None and events and set(events) <= set(by_group):
        max_harm = {name: by_group[name] for name in events}  # The groups' limits imply these.
    if bool(events) != (max_harm is not None):
        raise ValueError(
            "adverse and max_harm go together: give at least one adverse event with its limit, or "
            "neither. For a limit on the share whose outcome is made worse, give max_hurt."
        )
    if (cost is None) != (max_cost is None):
        raise ValueError("cost and max_cost go together: give both or neither.")
    maxima = _read_maxima(
        events, max_harm=max_harm, max_treated=max_treated, max_cost=max_cost, max_hurt=max_hurt
    )
    problem = Problem(read_criteria(study, cost, None if max_hurt is None else hurt_bound), maxima)
    return limit_groups(problem, study, by_group).allowing(check_odds_ratio(hidden_confounding))


def read_no_harm_problem(
    study: Study,
    *,
    max_harm: Any,
    bound: Any = "u",
    cost: Any = None,
    rho: Any = 1.0,
    max_group_harm: Any = None,
    hidden_confounding: Any = 1.0,
) -> Problem:
    """The benefit μ1 − cost − ρ·μ0, under a limit on u or w. Arguments are as in `fit_no_harm`."""
    if bound is None:
        raise ValueError("bound must be 'u' or 'w', not None.")
    if isinstance(rho, bool) or not isinstance(rho, Real) or not 0 <= float(rho) <= 1:
        raise ValueError(f"rho must be a number from 0 to 1, not {rho!r}.")
    criteria = read_criteria(study, hurt_bound=bound)
    gain = criteria[GAIN]
    criteria[GAIN] = replace(
        gain,
        rho=float(rho),
        offset=0.0 if cost is None else -read_cost(cost, study) / gain.unit,
    )
    problem = Problem(criteria, {HURT: read_share(max_harm, "max_harm")})
    problem = limit_groups(problem, study, _read_group_maxima([], True, max_group_harm))
    return problem.allowing(check_odds_ratio(hidden_confounding))


def change_limits(problem: Problem, max_group_harm: Any = None, **arguments: Any) -> Problem:
    """The same problem with other values for limits that it already has."""
    events = [name for name in problem.modelled if name not in (GAIN, HURT)]
    # The no-harm problem calls its limit max_harm too.
    maxima = _read_maxima(events or [HURT if HURT in problem.maxima else "harm"], True, **arguments)
    for name in maxima.keys() - problem.maxima.keys():
        raise ValueError(f"max_{name} was not a limit of this fit. Fit again to add it.")
    for harm, most in _read_group_maxima(events, HURT in problem.maxima, max_group_harm).items():
        criteria, limit = problem.criteria.items(), harm + IN_ANY_GROUP
        if not (names := [n for n, own in criteria if own.within and own.within.limit == limit]):
            raise ValueError(
                "That max_group_harm was not a limit of this fit. Fit again to add it."
            )
        maxima |= dict.fromkeys(names, most)
    return replace(problem, maxima=problem.maxima | maxima)


def read_share(value: Any, name: str) -> float:
    return checks.check_number(value, name, 0, 1, _AS_A_SHARE)


def check_odds_ratio(value: Any) -> float:
    try:
        return checks.check_number(value, "hidden_confounding", np.nextafter(1, 0), STRONGEST)
    except ValueError:
        raise ValueError(
            f"hidden_confounding must be an odds ratio from 1 to {STRONGEST:g}, not {value!r}. At "
            "2, something unrecorded may double or halve a person's odds of treatment."
        ) from None


def hurt_criterion(study: Study, bound: Any) -> Criterion:
    if bound not in ("u", "w"):
        raise ValueError(f"The bound on the share hurt must be 'u' or 'w', not {bound!r}.")
    if not study.responses[OUTCOME].binary:
        raise ValueError("outcome must be binary for a limit on the share of people hurt.")
    return Criterion(OUTCOME, form=bound)


def read_cost(cost: Any, study: Study) -> np.ndarray:
    """What each treated arm costs beyond control, for each row."""
    if checks.is_by_arm(cost):
        by_arm = checks.per_arm(cost, "cost", study.arms, study.rows, control=0.0)
        for column in by_arm.T:
            check_cost(column, study)
        return by_arm[:, 1:] - by_arm[:, :1]
    by_row = checks.number_or_column(cost, "cost", study.rows)
    check_cost(by_row, study)
    return np.repeat(by_row[:, None], len(study.arms) - 1, axis=1)


def _read_group_maxima(events: list[str], hurt: bool, given: Any) -> dict[str, float]:
    """A number is for the one adverse event or, with none, for the share hurt."""
    if given is None:
        return {}
    if not (harms := events + [HURT] * hurt):
        raise ValueError("max_group_harm needs a harm to limit: give adverse= or max_hurt=.")
    if not isinstance(given, Mapping) and len(events) <= 1:
        return {harms[0]: read_share(given, "max_group_harm")}
    if not isinstance(given, Mapping) or not given or set(given) - set(harms):
        raise ValueError(f"max_group_harm must be a dict with a limit for some of {harms}.")
    return {n: read_share(given[n], f"max_group_harm[{n!r}]") for n in harms if n in given}


def _read_maxima(
    events: list[str],
    partial: bool = False,
    *,
    max_harm: Any = None,
    max_treated: Any = None,
    max_cost: Any = None,
    max_hurt: Any = None,
) -> dict[str, float]:
    maxima = {}
    if isinstance(max_harm, Mapping):
        if set(max_harm) - set(events) or (not partial and len(max_harm) < len(events)):
            raise ValueError(f"max_harm must name the events {events}, not {list(max_harm)}.")
        named = (name for name in events if name in max_harm)
        maxima = {name: read_share(max_harm[name], f"max_harm[{name!r}]") for name in named}
    elif max_harm is not None:
        if len(events) > 1:
            raise ValueError(f"max_harm must be a dict with a limit for each of {events}.")
        maxima = {events[0]: read_share(max_harm, "max_harm")}
    if max_hurt is not None:
        maxima[HURT] = read_share(max_hurt, "max_hurt")
    if max_cost is not None:
        maxima[COST] = checks.check_number(max_cost, "max_cost", 0, sys.float_info.max)
    if max_treated is not None:
        maxima[TREATED] = read_share(max_treated, "max_treated")
    return maxima
