"""Whom a policy treats, in words: who always, who never, who by lot, and how firm that is."""

import re
from dataclasses import dataclass

from fwpolicy.diagnostics.records import Diagnostics, Draws
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import share_of_people
from fwpolicy.study.thresholds import percent

_LEADING = 3
_NEVER, _ALWAYS, _CONTROL = 0, 2, 1
_STANDS_OUT = 0.05


@dataclass(frozen=True)
class _Group:
    words: str
    size: float
    value: float

    def above(self, overall: float) -> float:
        """How far it stands out. A small group must differ by more."""
        return float((self.value - overall) * self.size**0.5)


def who(result: ResultRecord) -> list[str]:
    """Nothing where a printed tree, or the conclusion alone, says it all."""
    diagnostics = result.facts.diagnostics
    draws = diagnostics.draws
    if draws is None or draws.alike or draws.always == 1 or result.given_up is not None:
        return []
    always = _certain("Always treated", draws.always, _groups(diagnostics, draws.groups, _ALWAYS))
    never = _certain("Never treated", draws.never, _groups(diagnostics, draws.groups, _NEVER))
    if not draws.drawn:
        return [always, never]
    control = _groups(diagnostics, diagnostics.groups, _CONTROL)
    certain = [always, never] * (draws.drawn < 1)
    return [*certain, _drawn(draws), *_chances(diagnostics.arm_shares[0], control)]


def stability(result: ResultRecord) -> list[str]:
    """How much the policy moves between splits of the study."""
    moved, draws = result.facts.disagreement, result.facts.diagnostics.draws
    if moved is None or draws is None:
        return []
    points = "under 1 percentage point"
    if moved >= 0.01:
        points = f"{100 * moved:.0f} percentage point{'s' * (moved >= 0.015)}"
    differ = f"differ by {points} in a person's chance, on average"
    if not draws.drawn:
        differ = f"disagree about {percent(moved)} of people"
    return [f"Policies learned from different splits of the study {differ}. This one pools them."]


def without_drivers(result: ResultRecord) -> str:
    """What to say in place of the covariates that decide, where there are none."""
    if result.kind == "lottery":
        return "No covariate matters: this policy is a lottery."
    if result.kind == "nobody":
        return "No covariate matters: nobody is treated."
    return "No covariate was seen to change this policy's choice."


def _certain(heading: str, share: float, groups: list[_Group]) -> str:
    if not share:
        return f"{heading}: nobody, or fewer than five people."
    most = max(groups, key=lambda group: group.above(share), default=None)
    if most is None or most.value < min(share + _STANDS_OUT, 2 * share):
        return f"{heading}: {share_of_people(share)}."
    return f"{heading}: {share_of_people(share)}, rising to {percent(most.value)} of {most.words}."


def _drawn(draws: Draws) -> str:
    opening = f"Drawn by lot: {share_of_people(draws.drawn)}"
    if not draws.chances:
        return f"{opening}."
    low, mean, high = map(_chance, draws.chances)
    if low == high:
        return f"{opening}, with a chance of treatment of {mean}."
    return f"{opening}, with chances of treatment from {low} to {high} ({mean} on average)."


def _chances(control: float, groups: list[_Group]) -> list[str]:
    """`control` and the groups' values are chances of control."""
    ordered = sorted(groups, key=lambda group: group.above(control))
    if not ordered or ordered[-1].value - ordered[0].value < _STANDS_OUT:
        return []
    high, low = (f"{_chance(1 - g.value)} for {g.words}" for g in (ordered[0], ordered[-1]))
    return [f"The chance of treatment averages {high}, and {low}."]


def _chance(chance: float) -> str:
    if 0.005 < chance < 0.995 or round(chance, 9) in (0, 1):
        return f"{chance:z.0%}"
    return "under 1%" if chance < 0.5 else "over 99%"


def _groups(
    diagnostics: Diagnostics, table: dict[str, dict[str, tuple[float, ...]]], at: int
) -> list[_Group]:
    """The groups of the leading covariates, each with one figure from its row of the `table`."""
    return [
        _Group(
            f"those with {_in_words(column, name)}", diagnostics.groups[column][name][0], row[at]
        )
        for column in list(table)[:_LEADING]
        for name, row in table[column].items()
    ]


def _in_words(column: str, group: str) -> str:
    if group.startswith(("≤ ", "> ")):
        is_date = re.search(r"\d-\d", group)
        upto, over = ("no later than ", "after ") if is_date else ("at most ", "above ")
        words = group.replace("≤ ", upto).replace("> ", over).replace(", ", " and ")
        return f"{column} {words}"
    special = {"(missing)": f"no value for {column}", "(others)": f"a less common {column}"}
    return special.get(group, f"{column} = {group}")
