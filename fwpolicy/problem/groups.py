"""Limits within every group, as one masked criterion for each."""

from collections.abc import Mapping
from dataclasses import replace

from fwpolicy.problem.criteria import IN_ANY_GROUP, Within
from fwpolicy.problem.problem import Problem
from fwpolicy.study.grouping import size_needed
from fwpolicy.study.study import Study

MOST_GROUP_LIMITS = 12


def limit_groups(problem: Problem, study: Study, maxima: Mapping[str, float]) -> Problem:
    """The problem with these limits on its harms in each of the study's groups."""
    if not maxima:
        return problem
    if (groups := study.groups) is None:
        raise ValueError("max_group_harm needs groups=, which says who is in which group.")
    if groups.merged:
        small = ", ".join(f"{g.column} = {g.label!r}" for g in groups.merged[:5])
        raise ValueError(
            f"max_group_harm cannot be certified in a group with under {size_needed(study)}, such "
            f"as {small}. Join each small group to another."
        )
    if (count := len(maxima) * len(groups.each)) > MOST_GROUP_LIMITS:
        raise ValueError(
            f"max_group_harm comes to {count} limits, one for each group and harm, and at most "
            f"{MOST_GROUP_LIMITS} can be learned together. Join some groups, or only report on "
            "them, by giving groups= alone."
        )
    criteria, limits = dict(problem.criteria), dict(problem.maxima)
    for harm, most in maxima.items():
        for i, members in enumerate(groups.members.T):
            name, within = f"{harm}{IN_ANY_GROUP} {i}", Within(members, harm + IN_ANY_GROUP, count)
            criteria[name], limits[name] = replace(criteria[harm], within=within), most
    return Problem(criteria, limits)
