"""The outcome and the adverse events of a file, where --time may make some times to an event."""

from argparse import Namespace
from typing import Any

import pandas as pd

from fwpolicy.cli.columns import pairs
from fwpolicy.io.tables import Values
from fwpolicy.study.study import OUTCOME
from fwpolicy.study.times.endpoints import mean_time, risk

_CODES = ("event", "censored", "competing")


def read_responses(
    values: Values, options: Namespace, events: list[str]
) -> tuple[Any, dict[str, Any]]:
    """The outcome, and the adverse events under their columns' names."""
    sheet = values.sheet
    columns = {OUTCOME: sheet.names[sheet.position(options.outcome)]} | {n: n for n in events}
    if OUTCOME in events:
        raise ValueError(f"--adverse cannot name a column called {OUTCOME!r}. Rename it.")
    times = _by_role(values, options, "time", columns, alone=[OUTCOME])
    given = {
        option: _by_role(values, options, option, columns, alone=list(times))
        for option in ("by", *_CODES)
    }
    for option, by_role in given.items():
        if getattr(options, option) and (not by_role or by_role.keys() - times.keys()):
            raise ValueError(f"--{option} is only for a column that --time gives a time for.")
    if options.up_to is not None and OUTCOME not in times:
        raise ValueError("--up-to needs the outcome's --time.")
    if OUTCOME in times and options.lower_is_better is None and options.command == "fit":
        raise ValueError(
            "The outcome is a time to an event: give --lower-is-better or --higher-is-better."
        )

    responses: dict[str, Any] = {}
    for role, name in columns.items():
        if role not in times:
            responses[role] = pd.Series(values.numbers(name), name=name)
            continue
        own = {option: by_role[role] for option, by_role in given.items() if role in by_role}
        up_to = options.up_to if role == OUTCOME else None
        responses[role] = _read(values, name, times[role], own, up_to)
    return responses.pop(OUTCOME), responses


def _by_role(
    values: Values, options: Namespace, option: str, columns: dict[str, str], alone: list[str]
) -> dict[str, str]:
    """A value with no name is for the roles in `alone`. "outcome" outranks its column's name."""
    words, sheet = getattr(options, option), values.sheet
    given = pairs(words, f"--{option}") if words else {}
    if isinstance(given, str):
        return dict.fromkeys(alone, given)
    found: dict[str, str] = {}
    for name, word in sorted(given.items(), key=lambda pair: pair[0] == OUTCOME):
        column = None if name == OUTCOME else sheet.names[sheet.position(name)]
        roles = [OUTCOME] if column is None else [r for r, own in columns.items() if own == column]
        if not roles:
            raise ValueError(f"--{option} names {name!r}, which is not --outcome or in --adverse.")
        found |= dict.fromkeys(roles, word)
    return found


def _read(values: Values, name: str, time: str, given: dict[str, str], up_to: float | None) -> Any:
    """A code may be given as itself or, if the file labels its values, by its label."""
    status, labels = pd.Series(values.either(name), name=name), values.value_labels(name)
    if not isinstance(status.dtype, pd.CategoricalDtype):
        labels = {word: code for code, word in labels.items()}
    codes = {
        option: [labels.get(word.strip(), word) for word in given[option].split(",")]
        for option in _CODES
        if option in given
    }
    if up_to is None and "by" not in given:
        raise ValueError(f"{name!r} has a --time, so it needs a horizon: give --by.")
    times = values.numbers(time)
    try:
        if up_to is None:
            return risk(times, status, by=_number(given["by"]), **codes)
        codes.pop("competing", None)
        return mean_time(times, status, up_to=up_to, **codes)
    except ValueError as error:
        raise ValueError(f"In the columns {time!r} and {name!r}: {error}") from None


def _number(word: str) -> Any:
    try:
        return float(word)
    except ValueError:
        return word
