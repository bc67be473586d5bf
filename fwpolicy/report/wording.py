"""Each criterion's name and units, the same in text and in plots."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Protocol

import numpy as np

from fwpolicy.diagnostics.records import Horizon, StudySummary
from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import COST, GAIN, HURT, IN_ANY_GROUP, TREATED
from fwpolicy.study.checks import Arm
from fwpolicy.study.study import OUTCOME
from fwpolicy.study.table import label
from fwpolicy.study.thresholds import percent

WITHHELD = "withheld"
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


def column_name(facts: StudySummary, role: str) -> str | None:
    """What the user calls the treatment, the outcome or an event, if anything."""
    return facts.names.get(role) if role in ("treatment", OUTCOME, "adverse") else role


def event(facts: StudySummary, name: str) -> str:
    own = column_name(facts, name)
    return f"{'adverse' if own in (None, 'adverse') else repr(own)} event"


def response(facts: StudySummary, name: str) -> str:
    """An adverse event or the outcome: in the plural, if it is counted."""
    if name != OUTCOME:
        return f"{event(facts, name)}s"
    own = column_name(facts, OUTCOME)
    if is_mean_time(facts):
        return f"time to {repr(own) if own else 'the event'}"
    if not facts.binary_outcome:
        return repr(own) if own else OUTCOME
    return f"{'bad' if facts.lower_is_better else 'good'} outcomes" + f" ({own!r})" * bool(own)


def is_mean_time(facts: StudySummary) -> bool:
    return OUTCOME in facts.horizons and facts.horizons[OUTCOME].kind == "mean_time"


def better(facts: StudySummary) -> str:
    ends = ("later", "sooner") if is_mean_time(facts) else ("higher", "lower")
    return ends[facts.lower_is_better]


def _mean(facts: StudySummary) -> str:
    return "the mean time to the event" if is_mean_time(facts) else "the mean outcome"


def horizon(own: Horizon) -> str:
    what = "a risk by" if own.kind == "risk" else "a mean time to the event, counted up to"
    return f"{what} time {own.time:,.10g}"


def unit(result: Reported, name: str, among: str = "people") -> str:
    facts = result.facts
    if name.endswith(IN_ANY_GROUP):
        return unit(result, name.removesuffix(IN_ANY_GROUP), among) + IN_ANY_GROUP
    if name == COST:
        return "cost per person"
    if name == GAIN and not facts.binary_outcome:
        return f"{'fall' if facts.lower_is_better else 'rise'} in {_mean(facts)}"
    outcomes = "fewer bad outcomes" if facts.lower_is_better else "more good outcomes"
    nouns = {
        GAIN: "net reward" if facts.net_reward else outcomes,
        HURT: "hurt",
        TREATED: "treated",
    }
    return f"{nouns.get(name, f'extra {response(facts, name)}')} per 1,000 {among}"


def describe(result: Reported, name: str) -> str:
    if name.endswith(IN_ANY_GROUP):
        return f"Worst group: {unit(result, name.removesuffix(IN_ANY_GROUP))}"
    role = "Gain" if name == GAIN else "Use" if name in (COST, TREATED) else "Harm"
    return f"{role}: {unit(result, name)}"


def scaled(result: Reported, name: str, value: float) -> str:
    """To three digits, or fewer where those would be finer than the criterion's own third digit.

    What is mere rounding error beside the criterion's own size is 0.
    """
    own, times = astuple(result.estimates[name]), factor(result, name)
    size = max((abs(number) for number in own if np.isfinite(number)), default=0)
    if not value or abs(value) < _ROUNDING * (size or (times > 1) / times):
        return "0"
    size = min(size, 99 / times) if times > 1 else size  # A count per 1,000 keeps a decimal.
    if name in (limits := getattr(result, "limits", {})):
        size = min(size, limits[name].maximum)
    if not 0 < abs(value) < size:
        return significant(value * times, 3)
    finer = np.floor(np.log10(size * times)) - np.floor(np.log10(abs(value) * times))
    return significant(value * times, max(3 - int(finer), 1))


def bounded(result: Reported, name: str, value: Estimate) -> str:
    """An amount with its bounds, unless it is known exactly."""
    lower, upper = scaled(result, name, value.lower), scaled(result, name, value.upper)
    between = f" (between {lower} and {upper})" * (lower != upper)
    return amount(result, name, value.estimate) + between


def amount(result: Reported, name: str, value: float, among: str = "people") -> str:
    """A quantity with its units. A gain is worded to follow the verb "gain"."""
    number = scaled(result, name, value)
    if name == GAIN:
        facts = result.facts
        return f"{number} {'per 1,000' if facts.binary_outcome else f'in {_mean(facts)}'}"
    return f"{number} {unit(result, name, among)}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def arm_name(arm: Arm) -> str:
    return repr(arm) if isinstance(arm, str) else label(arm)


def everyone(arms: Sequence[Arm], arm: int) -> str:
    return "Treating everyone" if arms == (0, 1) else f"Giving {arm_name(arms[arm])} to everyone"


def share_of_people(share: float) -> str:
    return "everyone" if percent(share) == "100%" else f"{percent(share)} of people"


def significant(value: float, digits: int) -> str:
    """To that many digits, or to a whole number if that has more."""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    if 0 < abs(value) < 1e-5:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value + 0.0, digits, unique=False, fractional=False, trim="-")
