"""What a result keeps of a time to an event: its horizon, counts, and cumulative incidence."""

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.records import Horizon, Risk
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.runtime.arrays import divide
from fwpolicy.study.disclosure import disclosed, is_small
from fwpolicy.study.study import Study
from fwpolicy.study.times.censored import CensoredResponse
from fwpolicy.study.times.statuses import CENSORED, COMPETING, EVENT

_STEPS = 24


def summarise_horizons(study: Study) -> dict[str, Horizon]:
    return {
        name: Horizon(
            kind=response.kind,
            time=response.horizon,
            censored=disclosed(int((response.ending == CENSORED).sum())),
            competing=disclosed(int((response.ending == COMPETING).sum())),
        )
        for name, response in _timed(study).items()
    }


def measure_incidence(
    study: Study,
    nuisances: Nuisances,
    chances: Float[np.ndarray, "rows treated_arms"],
    risks: dict[str, Risk],
) -> dict[str, Float[np.ndarray, "times 3"]]:
    """Aalen-Johansen curves, weighted by the `chances` of each arm, the propensity and censoring.

    A risk's curves are scaled to end at its doubly robust estimates, which are in `risks`.
    """
    given = np.column_stack([1 - chances.sum(axis=1), chances]).clip(0, 1)
    both = np.stack([study.arm == 0, given[np.arange(study.rows), study.arm]])
    curves = {}
    for name, response in _timed(study).items():
        seen = observe(study, nuisances, name, nuisances.held_out(name))
        weights = both * study.weights * (seen.received * seen.inverse_propensity).sum(axis=1)
        if seen.censoring is not None:
            weights = weights * seen.censoring.weights
        events = (response.ending == EVENT) & (study.weights > 0)
        step = np.ceil(response.time[events] * _STEPS - 1e-9).clip(1).astype(int)
        shown = _disclosable(step, study.arm[events])
        totals = np.array([np.bincount(step, own[events], _STEPS + 1) for own in weights]).T
        found = divide(totals.cumsum(axis=0), weights.sum(axis=1), 0)
        if response.kind == "risk" and risks[name].means:
            found = divide(found, found[-1], 0) * risks[name].means
        curves[name] = np.column_stack([shown * response.horizon / _STEPS, found[shown]])
    return curves


def _timed(study: Study) -> dict[str, CensoredResponse]:
    return {n: r for n, r in study.responses.items() if isinstance(r, CensoredResponse)}


def _disclosable(step: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """Steps of an even grid, such that no arm has one to four events between two of them."""
    counts = np.zeros((_STEPS + 1, arm.max(initial=0) + 1))
    np.add.at(counts, (step, arm), 1)
    so_far, kept = counts.cumsum(axis=0), [0]
    if is_small(so_far[-1]).any():
        return np.zeros(0, dtype=int)
    for each in range(1, _STEPS + 1):
        if not is_small(so_far[[each, -1]] - so_far[[kept[-1], each]]).any():
            kept.append(each)
    return np.array(kept)
