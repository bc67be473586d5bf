"""Each criterion's name and units, the same in text and in plots."""

from typing import TYPE_CHECKING

import numpy as np

from fwpolicy.inference.criteria import COST, GAIN, HURT, TREATED

if TYPE_CHECKING:
    from fwpolicy.result import Result


def factor(result: "Result", name: str) -> int:
    """Chances are shown per 1,000 people, and anything else in its own units."""
    return 1 if name == COST or (name == GAIN and not result.facts.binary_outcome) else 1000


def unit(result: "Result", name: str, among: str = "people") -> str:
    if name == GAIN and not result.facts.binary_outcome:
        return f"{'fall' if result.facts.lower_is_better else 'rise'} in the mean outcome"
    nouns = {
        GAIN: "fewer bad outcomes" if result.facts.lower_is_better else "more good outcomes",
        HURT: "hurt",
        TREATED: "treated",
        "adverse": "extra adverse events",
    }
    if name == COST:
        return "cost per person"
    return f"{nouns.get(name, f'extra {name} events')} per 1,000 {among}"


def describe(result: "Result", name: str) -> str:
    role = "Gain" if name == GAIN else "Use" if name in (COST, TREATED) else "Harm"
    return f"{role}: {unit(result, name)}"


def scaled(result: "Result", name: str, value: float) -> str:
    return _three_digits(value * factor(result, name))


def amount(result: "Result", name: str, value: float, among: str = "people") -> str:
    return f"{scaled(result, name, value)} {unit(result, name, among)}"


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 <= share <= 0.995 or share == 1 else f"{share:.1%}"


def _three_digits(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, unique=False, fractional=False, trim="-")
