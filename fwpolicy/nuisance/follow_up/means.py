"""Fit a censored response's mean, with each row counting for as long as it was followed."""

import numpy as np
from jaxtyping import Float

from fwpolicy.nuisance.fitter import Fitter, Learner
from fwpolicy.nuisance.follow_up.exposure import ByArm, Exposed, as_hazard, part_of_trial
from fwpolicy.nuisance.follow_up.model import FollowUp
from fwpolicy.study.response import Response
from fwpolicy.study.times.statuses import CENSORED, COMPETING, EVENT

_HAZARD_OF_A_PERIOD = 0.5
_MOST_PERIODS = 4
_LEVELS = np.append(0, np.geomspace(1e-3, 50, 200))


def fit_means(
    fitter: Fitter, learner: Learner, model: FollowUp
) -> Float[np.ndarray, "folds rows arms"]:
    """As `Fitter.without_pairs`."""
    if model.response.kind == "risk":
        return fitter.without_pairs(Exposed(learner, _trials_of_risk(model)), model.response)
    timing, line = model.timing, model.timing.timeline
    # Where most people have the event, only its time tells them apart.
    periods = int(np.clip(np.ceil(timing.level.mean() / _HAZARD_OF_A_PERIOD), 1, _MOST_PERIODS))
    whole, part = np.divmod(periods * timing.shape[line.arm, line.cell], 1)
    hazard = timing.level[line.arm] / periods
    had_it = line.ending == EVENT
    trials = whole + np.where(had_it, part > 0, part_of_trial(part * hazard, hazard) * (part > 0))
    curves = timing.expected(_LEVELS, np.array([-1]))[:, 0]

    def mean_time(chances: ByArm) -> ByArm:
        levels = periods * as_hazard(chances).T
        means = [np.interp(own, _LEVELS, curve) for own, curve in zip(levels, curves, strict=True)]
        return 1 - np.transpose(means) if model.response.reversed else np.transpose(means)

    rate = Response(had_it / trials.clip(1), bounded=True)
    return fitter.without_pairs(Exposed(learner, np.maximum(trials, had_it), mean_time), rate)


def _trials_of_risk(model: FollowUp) -> Float[np.ndarray, " rows"]:
    """Someone with a competing event counts for as long as they would have stayed uncensored."""
    timing, line, censoring = model.timing, model.timing.timeline, model.censoring
    level, shares = timing.level[line.arm], timing.shares
    shape = timing.shape[line.arm, line.cell]
    part = np.where(level > 0, part_of_trial(level * shape, level), shape)
    trials = np.where(line.ending == CENSORED, part, 1.0)
    for rows in censoring.chunks() if (line.ending == COMPETING).any() else []:
        uncensored = censoring.uncensored(rows)
        staying = uncensored / np.take_along_axis(uncensored, line.span[rows, None], axis=1)
        expected = np.vecdot(staying.clip(None, 1), shares[line.arm[rows]])
        trials[rows] = np.where(line.ending[rows] == COMPETING, expected, trials[rows])
    return trials
