"""The report's tables, as rows of text under a row of headings."""

from dataclasses import astuple

from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import TREATED
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import (
    WITHHELD,
    arm_name,
    better,
    column_name,
    describe,
    everyone,
    horizon,
    response,
    scaled,
    significant,
)
from fwpolicy.study.study import OUTCOME

Table = list[list[str]]


def roles(result: ResultRecord) -> dict[str, str]:
    """The treatment and the outcome, where their columns had names, and any horizons."""
    facts, said = result.facts, {}
    control, *arms = map(arm_name, result.policy.arms)
    if treatment := column_name(facts, "treatment"):
        said["Treatment"] = f"{treatment} ({', '.join(arms)} against {control})"
    if outcome := column_name(facts, OUTCOME):
        said["Outcome"] = f"{outcome} ({better(facts)} is better)"
    if facts.horizons:
        timed = facts.horizons.items()
        said["Horizon"] = "; ".join(f"{column_name(facts, n) or n}: {horizon(h)}" for n, h in timed)
    return said


def estimates(result: ResultRecord) -> Table:
    """The policy against treating nobody, beside any limits."""
    rows = _bounds(result, "Against treating nobody", result.estimates)
    if not result.limits:
        return rows
    limits = {name: scaled(result, name, limit.maximum) for name, limit in result.limits.items()}
    column = ["Limit", *(limits.get(name, "") for name in result.estimates)]
    return [[*row, cell] for row, cell in zip(rows, column, strict=True)]


def risks(result: ResultRecord) -> Table:
    """Each response under control and under the policy."""
    rows = [["Absolute risks", "Under control", "Under the policy"]]
    for name, risk in result.facts.risks.items():
        chance = name != OUTCOME or result.facts.binary_outcome
        numbers = [f"{1000 * mean:.1f}" if chance else significant(mean, 4) for mean in risk.means]
        noun = response(result.facts, name)
        words = f"{noun} per 1,000 people" if chance else f"mean {noun}"
        rows.append([words[0].upper() + words[1:], *(numbers or [WITHHELD] * 2)])
    return rows


def events(result: ResultRecord) -> Table:
    """What the study saw in each arm."""
    facts, arms = result.facts, result.policy.arms
    rows = [["Seen in the study", *(f"Arm {arm_name(arm)}" for arm in arms)]]
    rows.append(["Rows", *(f"{count:,}" for count in facts.arm_rows)])
    for name, risk in facts.risks.items():
        if name != OUTCOME or facts.binary_outcome:
            noun, counts = response(facts, name), [f"{count:,}" for count in risk.events]
            rows.append([noun[0].upper() + noun[1:], *(counts or [WITHHELD] * len(arms))])
    return rows


def for_everyone(result: ResultRecord) -> list[Table]:
    """For each treated arm, the estimates and bounds of giving it to everyone."""
    return [
        _bounds(
            result,
            everyone(result.policy.arms, arm),
            {n: e for n, e in all_of.items() if n != TREATED},
        )
        for arm, all_of in enumerate(result.everyone, start=1)
    ]


def _bounds(result: ResultRecord, title: str, values: dict[str, Estimate]) -> Table:
    rows = [
        [describe(result, name), *(scaled(result, name, number) for number in astuple(value))]
        for name, value in values.items()
    ]
    return [[title, "Estimate", "At least", "At most"], *rows]
