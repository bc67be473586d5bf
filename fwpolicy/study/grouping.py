"""`add_groups`: give a study its subgroups, each large enough to report and adjusted for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from fwpolicy.study.calibration import Allocation
from fwpolicy.study.checks import Arm
from fwpolicy.study.encoding import KEPT_LEVELS, learn_encoder
from fwpolicy.study.groups import OTHERS, Group, Groups, named_columns, read_levels
from fwpolicy.study.leaks import check_leak
from fwpolicy.study.propensity import check_propensity
from fwpolicy.study.study import FEWEST_CLUSTERS, SMALLEST_ARM, Study
from fwpolicy.study.table import Table, label

MOST_GROUPS = 50
_FIRST_ROWS = 2_000

Codes = Int[np.ndarray, " rows"]


def add_groups(study: Study, groups: Any, *, limited: bool = False) -> Study:
    """The study with `groups`, which are as in `fit`. `limited` is whether their harm will be.

    A group's bounds are right only if the models can see it. So a column that X does not
    determine joins the covariates, unless it is only reported on, in a trial with nothing missing.
    """
    if groups is None:
        return study
    columns = named_columns(groups)
    each: list[Group] = []
    merged, members, unseen = [], [], {}
    for name, column in columns.items():
        argument = "groups" if len(columns) == 1 else f"groups[{name!r}]"
        labels, code = read_levels(column, argument, study.rows)
        kept, code, small = _merge_small(study, Group(name, ""), labels, code, argument)
        each.extend(kept)
        merged.extend(small)
        if len(each) > MOST_GROUPS:
            raise ValueError(
                f"groups comes to over {MOST_GROUPS} groups, which is the limit. Join some, or cut "
                "a number into a few bands, as with pandas.cut."
            )
        members.append(code[:, None] == np.arange(len(kept)))
        if not any(_follows(code, values) for values in study.covariates.T):
            own = f"{name} (groups)" if name in study.encoder.names else name
            unseen[own] = pd.Categorical.from_codes(code, [label(group.label) for group in kept])
    study = replace(study, groups=Groups(tuple(each), np.hstack(members), tuple(merged)))
    if not unseen:
        return study
    wider = _with_covariates(study, unseen)
    randomised = study.propensity is not None
    complete = all(response.complete for response in study.responses.values())
    return study if randomised and complete and not limited else wider


def size_needed(study: Study) -> str:
    clusters = f" in {FEWEST_CLUSTERS} clusters" * (study.clusters is not None)
    return f"{SMALLEST_ARM * len(study.arms)} rows with every response{clusters}"


def _merge_small(
    study: Study, like: Group, labels: list[Arm], code: Codes, argument: str
) -> tuple[list[Group], Codes, list[Group]]:
    """The groups to report, each row's place among them, and the groups that were too small.

    Those form one group together or, if still too few, join the largest. Were they left out,
    subtraction from the whole study would give them away.
    """
    large = _large_enough(study, code, len(labels))
    kept, small = (
        [replace(like, label=labels[i]) for i in np.flatnonzero(marks)] for marks in (large, ~large)
    )
    if not kept:
        raise ValueError(
            f"{argument} has no group large enough for bounds of its own, which takes "
            f"{size_needed(study)}. Join some groups, or cut a number into a few bands."
        )
    code = np.where(large, np.cumsum(large) - 1, len(kept))[code]
    if not small:
        return kept, code, small
    names = [group.label for group in kept]
    if OTHERS not in names and _large_enough(study, code, len(kept) + 1)[-1]:
        return [*kept, replace(like, label=OTHERS)], code, small
    host = names.index(OTHERS) if OTHERS in names else int(np.bincount(code)[: len(kept)].argmax())
    kept[host] = replace(kept[host], enlarged=True)
    return kept, np.where(code == len(kept), host, code), small


def _large_enough(study: Study, code: Codes, count: int) -> Bool[np.ndarray, " groups"]:
    counted = np.all([study.weights > 0, *(r.observed for r in study.responses.values())], axis=0)
    large = np.bincount(code[counted], minlength=count) >= SMALLEST_ARM * len(study.arms)
    if study.clusters is None:
        return large
    pairs = np.unique((study.clusters * count + code)[counted])
    return large & (np.bincount(pairs % count, minlength=count) >= FEWEST_CLUSTERS)


def _follows(code: Codes, values: np.ndarray) -> bool:
    """Whether the groups are sets of a covariate's levels, or a few of its ranges."""
    count = code.max() + 1
    for rows in (np.s_[:_FIRST_ROWS], np.s_[:]):
        level = np.unique(values[rows], return_inverse=True)[1]
        cells = np.unique(level * count + code[rows])
        few_levels = len(cells) <= min(KEPT_LEVELS, len(level) / SMALLEST_ARM)
        few_ranges = np.count_nonzero(np.diff(cells % count)) < 2 * count
        if len(cells) > level.max() + 1 or not (few_levels or few_ranges):
            return False
    return True


def _with_covariates(study: Study, columns: dict[str, pd.Categorical]) -> Study:
    """They are checked as those of X are, since a group must be known before treatment too."""
    added, own = learn_encoder(Table(columns, study.rows, named=True)), study.encoder
    codes = np.column_stack([column.codes for column in columns.values()]).astype(np.float64)
    try:
        for name, response in study.responses.items():
            for values in response.recorded:
                check_leak(name, values, added, codes, study.clusters is not None)
        if study.propensity is not None:
            allocation = Allocation(study.arm, study.propensity, study.weights, study.clusters)
            check_propensity(allocation, study.arms, dict(zip(columns, codes.T, strict=True)))
    except ValueError as error:
        raise ValueError(
            f"groups must be known before treatment, and are checked like columns of X. {error}"
        ) from None
    assert study.groups is not None and own.missing is not None and added.missing is not None
    missing = np.vstack([own.missing, added.missing])
    return replace(
        study,
        encoder=replace(own, columns=own.columns + added.columns, missing=missing),
        features=np.hstack([study.features, added.encode(list(columns.values()))[0]]),
        covariates=np.hstack([study.covariates, codes]),
        groups=replace(study.groups, added=added.names),
    )
