"""A plan for the next study, in words and as a table."""

import pandas as pd

from fwpolicy.policies.rules.logistic import LogisticRule
from fwpolicy.problem.criteria import GAIN
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import describe, scaled
from fwpolicy.study.thresholds import percent

ASSUMED = (
    "A new study is taken to have the same design and limits, and to rank people as this one does. "
    "A larger one may also learn a better ranking, and so gain more. The ranges allow for chance "
    "in both studies."
)


def is_worthwhile(result: ResultRecord) -> bool:
    """Whether a margin holds the policy back, so that more rows would loosen it."""
    held_back = any(result.limits[name].binds for name in result.harms if name in result.limits)
    return held_back and not isinstance(result.policy.rule, LogisticRule)


def table(result: ResultRecord, plan: pd.DataFrame) -> list[list[str]]:
    rows = [["Rows", "Share treated", "Range", describe(result, GAIN), "Range"]]
    for size, *numbers in plan.itertuples(index=False):
        shares, gains = map(percent, numbers[:3]), (scaled(result, GAIN, n) for n in numbers[3:])
        cells = [(mean, f"{lower} to {upper}") for mean, lower, upper in (shares, gains)]
        rows.append([f"{size:,}", *cells[0], *cells[1]])
    return rows
