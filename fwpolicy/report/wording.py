"""Each criterion's name and units, the same in text and in plots."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Protocol

import numpy as np

from fwpolicy.diagnostics.records import StudySummary
from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import COST, GAIN, HURT, TREATED
from fwpolicy.study.checks import Arm
from fwpolicy.study.table import label

_ROUNDING = 1e-9


class Reported(Protocol):
    """A result or an evaluation."""

    @property
    def estimates(self) -> dict[str, Estimate]: ...
    @property
    def facts(self) -> StudySummary: ...


def factor(result: Reported, name: str) -> int:
    """Chances are shown per 1,000 people, and anything else in its own units."""
    return 1 if name == COST or (name == GAIN and not result.facts.binary_outcome) else 1000


def unit(result: Reported, name: str, among: str = "people") -> str:
    facts = result.facts
    if name == COST:
        return "cost per person"
    if name == GAIN and not facts.binary_outcome:
        return f"{'fall' if facts.lower_is_better else 'rise'} in the mean outcome"
    outcomes = "fewer bad outcomes" if facts.lower_is_better else "more good outcomes"
    nouns = {
        GAIN: "net reward" if facts.net_reward else outcomes,
        HURT: "hurt",
        TREATED: "treated",
        "adverse": "extra adverse events",
    }
    return f"{nouns.get(name, f'extra {name!r} events')} per 1,000 {among}"


def describe(result: Reported, name: str) -> str:
    role = "Gain" if name == GAIN else "Use" if name in (COST, TREATED) else "Harm"
    return f"{role}: {unit(result, name)}"


def scaled(result: Reported, name: str, value: float) -> str:
    """To three digits. What is mere rounding error beside the criterion's own size is 0."""
    own = astuple(result.estimates[name])
    size = max((abs(number) for number in own if np.isfinite(number)), default=0)
    return _three_digits(value * factor(result, name) * (abs(value) >= _ROUNDING * size))


def amount(result: Reported, name: str, value: float, among: str = "people") -> str:
    """A quantity with its units. A gain is worded to follow the verb "gain"."""
    number = scaled(result, name, value)
    if name == GAIN:
        return f"{number} {'per 1,000' if result.facts.binary_outcome else 'in the mean outcome'}"
    return f"{number} {unit(result, name, among)}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def arm_name(arm: Arm) -> str:
    return repr(arm) if isinstance(arm, str) else label(arm)


def counted(count: int | None, noun: str) -> str:
    """None is a count too small to disclose."""
    return f"fewer than five {noun}s" if count is None else f"{count:,} {noun}{'s' * (count != 1)}"


def _three_digits(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if 0 < abs(value) < 1e-5:
        return f"{value:.3g}"
    return np.format_float_positional(value + 0.0, 3, unique=False, fractional=False, trim="-")
