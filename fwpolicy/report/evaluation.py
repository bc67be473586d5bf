"""What `evaluate` and `share_hurt` return, and its words."""

from dataclasses import dataclass, field

import pandas as pd

from fwpolicy.diagnostics.records import GroupEstimates, StudySummary
from fwpolicy.inference.certificate import Limit
from fwpolicy.inference.estimated import Estimated
from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.criteria import GAIN, HURT
from fwpolicy.report import groups
from fwpolicy.report.text import (
    assumptions,
    bullets,
    columns,
    hurt_note,
    named_roles,
    one_sided,
    shortcomings,
    table,
)
from fwpolicy.report.wording import amount, describe, listed

_HELD_OUT = (
    "A policy was learned from these people, so it is judged through the folds that held each of "
    "them out."
)
_ASSUMPTION = (
    "Nobody is seen under both arms, so the share hurt can only be bounded. The bound u assumes "
    "that a person's two outcomes are not negatively correlated, given the covariates; the lower "
    "bound and w hold however they relate."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grounds:
    """What an evaluation rests on.

    Attributes:
        confidence: the level of every one-sided bound.
        facts: totals that describe the cohort.
        held_out: whether a policy was learned from these rows, and so tested through its folds.
        caveat: why the bounds may not hold, if there is a reason.
    """

    confidence: float
    facts: StudySummary
    held_out: bool
    caveat: str | None

    def _notes(self, *first: str) -> str:
        said = [*first, one_sided(self.confidence), _HELD_OUT * self.held_out, self.caveat]
        said += [
            *named_roles(self.facts),
            f"The cohort has {self.facts.rows:,} rows.",
            *shortcomings(self.facts),
        ]
        return bullets(filter(None, [*said, assumptions(self.facts)]))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Grounds, Estimated):
    """A policy's estimates against treating nobody, named as a `Result`'s are.

    Attributes:
        estimates: the "gain", each adverse event, the share "treated" and, if given, the "cost".
        versus: the same for the policy that it was compared with, if any.
        difference: this policy less that one, paired row by row.
        baseline: in words, what the estimates are measured against.
        limits: for a result, its fit's limits on those estimates.
        unchecked: in words, its limits on what this cohort does not measure.
        was_certified: whether its fit certified them.
        by_group: the estimates within each group, which `groups` lays out.
    """

    estimates: dict[str, Estimate]
    versus: "Evaluation | None" = None
    difference: "Evaluation | None" = None
    baseline: str = "treating nobody"
    limits: dict[str, Limit] = field(default_factory=dict)
    unchecked: tuple[str, ...] = ()
    was_certified: bool = False
    by_group: tuple[GroupEstimates, ...] = ()

    @property
    def groups(self) -> pd.DataFrame | None:
        """Each group's share treated, gain and harm with their bounds, if `groups` were given."""
        return groups.frame(self)

    @property
    def harm(self) -> Estimate:
        """The one adverse event's, even where a result's limit adds the share hurt to `harms`."""
        events = list(self.facts.events)
        return self.estimates[events[0]] if len(events) == 1 else super().harm

    def __repr__(self) -> str:
        tables, verdicts = [self._table("The policy")], self._against_limits("The policy")
        if self.versus and self.difference:
            tables += [self.versus._table("The other"), self.difference._table("The policy")]
            verdicts += self.versus._against_limits("The other")
            verdicts += [_verdict(name, self.difference) for name in (GAIN, *self.harms)]
        verdicts += [hurt_note(self.facts)] * (HURT in self.estimates)
        verdicts += groups.notes(self.by_group)
        return "\n\n".join([*tables, self._notes(*verdicts)])

    def _table(self, subject: str) -> str:
        lines = {describe(self, name): name for name in self.estimates}
        whole = table(self, f"{subject}, against {self.baseline}", lines, self.limits)
        return f"{whole}\n\n{columns(groups.table(self))}" if self.by_group else whole

    def _against_limits(self, subject: str) -> list[str]:
        fitted = "certified" if self.was_certified else "fitted, but not certified,"
        opening, said = f"{subject} was {fitted} for at most", []
        for name, limit in self.limits.items():
            here = "This cohort shows neither that it keeps to that nor that it passes it."
            if self.estimates[name].upper <= limit.maximum:
                here = "In this cohort it is shown to keep to that."
            elif self.estimates[name].lower > limit.maximum:
                here = "In this cohort it is shown to PASS THAT LIMIT."
            said.append(f"{opening} {amount(self, name, limit.maximum)}. {here}")
        if self.unchecked:
            said.append(f"{opening} {listed(self.unchecked)}. No column given here measures that.")
        return said


def _verdict(name: str, difference: Evaluation) -> str:
    value = difference.estimates[name]
    what = "gain" if name == GAIN else "harm" if len(difference.harms) == 1 else f"harm in {name}"
    if value.lower <= 0 <= value.upper:
        return f"The two policies' {what} cannot be told apart."
    return f"The policy's {what} is {'larger' if value.lower > 0 else 'smaller'} than the other's."


@dataclass(frozen=True, eq=False, repr=False)
class ShareHurt(Grounds):
    """Bounds on the share of all people who do well under control and badly under the policy.

    Attributes:
        lower: the lower bound, E[π max(μ0 − μ1, 0)].
        u: the upper bound E[π μ0(1 − μ1)], if the two outcomes are not negatively correlated.
        w: the upper bound E[π min(μ0, 1 − μ1)], which assumes nothing about them.
    """

    lower: Estimate
    u: Estimate
    w: Estimate

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The three bounds by name, as a `Result` and an `Evaluation` give their own."""
        return {"lower": self.lower, "u": self.u, "w": self.w}

    def __repr__(self) -> str:
        lines = {"Lower bound": "lower", "Upper bound u": "u", "Upper bound w": "w"}
        return f"{table(self, 'Hurt per 1,000 people', lines)}\n\n{self._notes(_ASSUMPTION)}"
