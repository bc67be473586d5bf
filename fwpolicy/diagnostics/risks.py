"""Each response on its own scale: counted by arm, and estimated under control and the policy."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.records import Risk
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.study.disclosure import is_small
from fwpolicy.study.study import OUTCOME, Study
from fwpolicy.study.times.censored import CensoredResponse


def measure_risks(
    study: Study,
    nuisances: Nuisances,
    effects: Mapping[str, float],
    weights: Float[np.ndarray, " rows"],
) -> dict[str, Risk]:
    """`effects` holds the policy's estimated effect on each response. The outcome's is a gain."""
    return {name: _risk(study, nuisances, name, effects[name], weights) for name in study.responses}


def _risk(
    study: Study, nuisances: Nuisances, name: str, effect: float, weights: np.ndarray
) -> Risk:
    response = study.responses[name]
    seen = observe(study, nuisances, name, nuisances.held_out(name))
    control = np.average(seen.means[:, 0] + seen.weighted_residuals[:, 0], weights=weights)
    means = control + np.array([0, effect / response.unit])
    means = means.clip(0, 1) if response.bounded else means
    reversed_ = name == OUTCOME and study.lower_is_better
    if name == OUTCOME and not study.binary_outcome:
        timed = response.timed if isinstance(response, CensoredResponse) else None
        if timed is not None and is_small(np.bincount(study.arm, timed)).any():
            return Risk(means=(), events=())
        means = (response.origin + response.unit * means) * (-1 if reversed_ else 1)
        return Risk(tuple(means.tolist()), events=())

    values = response.values
    if reversed_:
        values, means = 1 - values, 1 - means
    counts = np.array([np.bincount(study.arm, np.nan_to_num(v)) for v in (values, 1 - values)])
    # One small count withholds every arm's, or subtraction from the total would give it away.
    return Risk(
        means=() if is_small(counts.sum(axis=1)).any() else tuple(means.tolist()),
        events=() if is_small(counts).any() else tuple(map(round, counts[0].tolist())),
    )
