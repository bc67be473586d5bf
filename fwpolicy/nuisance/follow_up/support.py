"""A horizon that people like these all but never reach is a lack of overlap."""

import numpy as np
from jaxtyping import Bool

from fwpolicy.nuisance import positivity
from fwpolicy.nuisance.follow_up.censoring import (
    FEWEST_MISSING,
    LEAST_FOLLOWED,
    CensoringModel,
    count_censored,
)
from fwpolicy.nuisance.follow_up.exposure import ByArm
from fwpolicy.study.study import Study
from fwpolicy.study.times.statuses import CENSORED, COMPETING, EVENT
from fwpolicy.study.times.timeline import REACHED, Timeline

_UNRESOLVED = 0.1
_PRIOR_SURVIVORS = 2


def find_support(
    study: Study, model: CensoringModel, propensity: ByArm
) -> Bool[np.ndarray, "rows arms"]:
    """By the model and, since that glides over a site that closed early, by local counts too."""
    reaching, line = model.reaching(), model.timeline
    joint = positivity.drop_unsupported(study, propensity * reaching)
    supported = (joint > 0) & (reaching > LEAST_FOLLOWED)
    if count_censored(line) < FEWEST_MISSING:
        return supported
    region = positivity.find_regions(study, np.where(line.ending == REACHED, line.arm, -1), joint)
    arms = len(study.arms)
    group = region * arms + line.arm
    local = Timeline(line.times, line.cell, line.ending, group, 1.0 * (line.weights > 0))
    cut_short = np.zeros((region.max() + 1) * arms, dtype=bool)
    cut_short[: group.max() + 1] = _is_cut_short(local)
    return supported & ~cut_short.reshape(-1, arms)[region]


def _is_cut_short(local: Timeline) -> Bool[np.ndarray, " groups"]:
    """Whether nobody reaches the horizon, and not because all but a few have had an event."""
    events = local.totals[[EVENT, COMPETING]].sum(axis=0)
    left = (1 - events / (local.at_risk + _PRIOR_SURVIVORS)).prod(axis=1)
    censored, reached = local.totals[[CENSORED, REACHED]].sum(axis=2) > 0
    return np.asarray(censored & ~reached & (left > _UNRESOLVED))
