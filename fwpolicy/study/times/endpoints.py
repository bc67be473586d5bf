"""`risk` and `mean_time`: a time to an event, as an outcome or an adverse event."""

import sys
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from fwpolicy.study import checks
from fwpolicy.study.missing_codes import check_missing_codes
from fwpolicy.study.table import as_numbers, as_values, holds_dates
from fwpolicy.study.thresholds import counted, written
from fwpolicy.study.times.statuses import BLANK, CENSORED, COMPETING, EVENT, read_status

Kind = Literal["risk", "mean_time"]

_HEAP = 10
_IF_REAL = "If it is a real time, cut the times to just past the horizon, which changes nothing."


@dataclass(frozen=True, eq=False, repr=False)
class TimeToEvent:
    """What `risk` and `mean_time` return. A row with no follow-up at all has the time NaN."""

    kind: Kind
    time: Float[np.ndarray, " rows"]
    status: Int[np.ndarray, " rows"]
    horizon: float
    name: str | None
    index: pd.Index | None

    def __repr__(self) -> str:
        horizon = f"{'by' if self.kind == 'risk' else 'up_to'}={written(self.horizon, False)}"
        return f"{self.kind}({counted(len(self.time), 'row')}, {horizon})"


def risk(
    time: Any, status: Any, *, by: Any, event: Any = 1, censored: Any = None, competing: Any = None
) -> TimeToEvent:
    """The chance of an event by a horizon (its cumulative incidence), for `outcome` or `adverse`.

    Args:
        time: How long each person was followed, from the start of treatment: numbers or durations.
        status: How that follow-up ended.
        by: The horizon, in the units of `time`. An event at the horizon counts, and someone
            censored there is known to have had none.
        event: The status that is the event, or a list of several.
        censored: Those that are censoring: by default, 0. It may depend on the covariates and the
            arm, but otherwise must say nothing about the event.
        competing: Those after which the event cannot happen: by default, any other small whole
            number. Words must be named.
    """
    return _read("risk", time, status, by, event, censored, competing)


def mean_time(
    time: Any, status: Any, *, up_to: Any, event: Any = 1, censored: Any = None
) -> TimeToEvent:
    """The mean time until an event, counted `up_to` a horizon (the restricted mean), for `outcome`.

    The other arguments are as in `risk`. No event competes: name in `event` all that end the time.
    """
    found = _read("mean_time", time, status, up_to, event, censored, None)
    if (found.status == COMPETING).any():
        raise ValueError(
            "status has competing events, after which a time to the event has no mean. For the "
            "time free of any of them, name them all, as in event=[1, 2]. For the chance of one "
            "of them, use risk."
        )
    return found


def _read(
    kind: Kind, time: Any, status: Any, horizon: Any, event: Any, censored: Any, competing: Any
) -> TimeToEvent:
    checks.check_alignment({"time": time, "status": status})
    name = own if isinstance(own := getattr(status, "name", None), str) else None
    called = f"status {name!r}" if name else "status"
    columns = [_column(time, "time"), _column(status, called)]
    if len(columns[0]) != len(columns[1]):
        raise ValueError(
            f"time has {len(columns[0]):,} rows, but {called} has {len(columns[1]):,}."
        )
    times, horizon = _read_times(columns[0], horizon, "by" if kind == "risk" else "up_to")
    ended = read_status(columns[1], called, event, censored, competing)
    _check_blanks(times, ended, called)
    if censored is None:
        _check_heap(times, ended, called)
    index = next((c.index for c in (time, status) if isinstance(c, pd.Series | pd.DataFrame)), None)
    return TimeToEvent(kind, times, np.maximum(ended, CENSORED), horizon, name, index)


def _column(value: Any, name: str) -> np.ndarray:
    values = as_values(value)
    return checks.one_per_row(values, name, len(values) if values.ndim else 0)


def _read_times(values: np.ndarray, horizon: Any, argument: str) -> tuple[np.ndarray, float]:
    """Durations become days."""
    if holds_dates(values):
        raise ValueError("time holds dates. Subtract each person's date of starting treatment.")
    durations = pd.api.types.infer_dtype(values).startswith("timedelta")
    if durations != isinstance(horizon, timedelta | np.timedelta64):
        raise ValueError(
            f"time and {argument} must both be numbers, or both durations such as "
            "pandas.Timedelta(days=365), so that their units agree."
        )
    if durations:
        values, horizon = (pd.to_timedelta(t) / pd.Timedelta(days=1) for t in (values, horizon))
    horizon = checks.check_number(horizon, argument, 0, sys.float_info.max)
    times = as_numbers(values, "time")
    if (negative := np.flatnonzero(times < 0)).size:
        raise ValueError(
            f"time is negative in {counted(len(negative), 'row')}, first at position "
            f"{negative[0]}. Count it from the start of treatment. For someone who was never "
            "followed, leave both the time and the status blank."
        )
    check_missing_codes(times, "time", _IF_REAL)
    return times, horizon


def _check_blanks(times: np.ndarray, ended: np.ndarray, called: str) -> None:
    """Dropping a row for half of its record would select on the event."""
    no_time, no_status = np.isnan(times), ended == BLANK
    if (lacking := (no_time & ~no_status).sum()) > 0:
        raise ValueError(
            f"time is blank in {counted(int(lacking), 'row')} where {called} is not. Someone with "
            "no event needs a time too: the last at which they were known to be free of it."
        )
    if (lacking := (no_status & ~no_time).sum()) > 0:
        raise ValueError(
            f"{called} is blank in {counted(int(lacking), 'row')} where time is not. Where no "
            "event had happened by that time, write 0."
        )
    if no_time.any() and not (ended == CENSORED).any():
        raise ValueError(
            f"time and {called} are blank in {counted(int(no_time.sum()), 'row')}, and all the "
            "others had an event. A blank is read as never followed. Where it means that nothing "
            "happened, write the length of follow-up and 0."
        )


def _check_heap(times: np.ndarray, ended: np.ndarray, called: str) -> None:
    """A fixed end of follow-up heaps the censored on the last time, and never the events alone."""
    last = times == np.nanmax(times, initial=0)
    events, censored = ended == EVENT, ended == CENSORED
    heaped = (events & last).sum() >= max(_HEAP, events.sum() / 2)
    if heaped and censored.any() and not (censored & last).any():
        raise ValueError(
            f"By {called}, most events fall at the very end of follow-up, where nobody is "
            "censored. If 1 marks censoring, pass event=0, censored=1. Otherwise confirm the "
            "coding with censored=0."
        )
