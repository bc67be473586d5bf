"""Read a time to an event as a study's response, if the study can speak of its horizon."""

from itertools import combinations

import numpy as np

from fwpolicy.study.checks import Arm
from fwpolicy.study.disclosure import SMALLEST_GROUP, is_small
from fwpolicy.study.thresholds import nobodys, roundest, written
from fwpolicy.study.times.censored import CensoredResponse
from fwpolicy.study.times.endpoints import TimeToEvent
from fwpolicy.study.times.statuses import EVENT
from fwpolicy.study.times.timeline import Timeline

_FEWEST_FOLLOWED = 10
_LIGHT, _HEAVIEST = 0.5, 0.05  # chances of being uncensored at the horizon


def read_time_to_event(
    given: TimeToEvent, name: str, rows: int, lower_is_better: bool = False
) -> CensoredResponse:
    if len(given.time) != rows:
        raise ValueError(f"{name} has {len(given.time):,} rows, but X has {rows:,}.")
    response = CensoredResponse.of(given, lower_is_better)
    events = response.time[response.status == EVENT]
    if len(events) >= 2 * _FEWEST_FOLLOWED and events.min() > 1:
        raise ValueError(
            f"{name} has {len(events):,} events, and all come after its horizon of "
            f"{written(given.horizon, False)}. Give the horizon in the same units as the times."
        )
    return response


def check_horizon(
    response: CensoredResponse, name: str, arms: tuple[Arm, ...], arm: np.ndarray, kept: np.ndarray
) -> None:
    """Each arm needs people who are followed that long, unless events left few to follow.

    `kept` marks the rows that have any weight.
    """
    pairs = combinations(np.bincount(arm, response.timed & kept), 2)
    if any(is_small(sum(pair)) for pair in pairs):
        raise ValueError(
            f"Two arms have fewer than five events between them by the horizon of {name}, so a "
            "mean time would give those people's times away. Use risk, or a later horizon."
        )
    timeline = response.timeline(arm, 1.0 * kept)
    enough = _is_followed(timeline)
    if enough[:, -1].all():
        return
    advice = "Check that the times and the horizon have the same units, and how status is coded."
    longest = timeline.times[np.logical_and.accumulate(enough.all(axis=0))] * response.horizon
    if len(longest) > SMALLEST_GROUP and longest[-1] > 0:
        last = roundest(0.9 * longest[-1], longest[-1])
        shorter = nobodys(last, response.time * response.horizon, dates=False)
        advice = f"The study supports one of about {written(shorter, False, 6)}."
    raise ValueError(
        f"The horizon of {name}, {written(response.horizon, False)}, is past the follow-up: in the "
        f"arm {arms[enough[:, -1].argmin()]!r}, too few people are followed that long. {advice}"
    )


def _is_followed(timeline: Timeline) -> np.ndarray:
    """Whether the end of each cell would do as the horizon, in each arm."""
    uncensored = np.pad(timeline.uncensored()[:, :-1], ((0, 0), (1, 0)), constant_values=1)
    return uncensored >= np.where(timeline.at_risk >= _FEWEST_FOLLOWED, _HEAVIEST, _LIGHT)
