"""The plain records that are reported and saved. They hold no row of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fwpolicy.diagnostics.records import FitSummary, GroupEstimates, Sensitivity
from fwpolicy.inference.certificate import Limit
from fwpolicy.inference.estimated import Estimated
from fwpolicy.inference.measure import Estimate
from fwpolicy.inference.planning import at_worst, forecast, read_sizes
from fwpolicy.policies.effects.model import EffectModel
from fwpolicy.policies.effects.standing import Standing
from fwpolicy.policies.policy import Policy
from fwpolicy.policies.rules.logistic import LogisticRule
from fwpolicy.problem.criteria import GAIN, TREATED
from fwpolicy.report.groups import frame, headings


@dataclass(frozen=True, eq=False, repr=False)
class ResultRecord(Estimated):
    """A policy, with what it gains and costs against treating nobody.

    Attributes:
        policy: the rule to apply to new people.
        estimates: the policy's "gain", each adverse event, the share "treated" and, where they
            were limited, the "cost" and the share "hurt".
        limits: the limited ones among those.
        everyone: the same estimates for giving each treated arm to everyone.
        advantage: the gain over the best lottery whose bounds meet all the limits.
        path: for each name in `estimates`, (estimate, lower, upper) along the path of policies.
        chosen: the policy's index in `path`.
        passed: the last index that the certificate reached.
        confidence: the level of every one-sided bound.
        caveat: why the limits are not certified, or None where they are.
        given_up: for a simplified policy, the gain that it loses against the full one.
        full_kind: for a simplified policy, the `kind` of the full one.
        robustness: the largest odds ratio of hidden confounding at which the policy is still
            certified. None if it is not certified, or if the propensities were known.
        sensitivity: the bounds at other odds ratios, which the report draws.
        ranges: under hidden confounding, what it allows of each limit along `path`, with no margin.
        by_group: the estimates within each group, which `groups` lays out.
        effect_model: each person's effects. A result in memory learns them when they are needed.
        standing: where the policy ranks people, which is learned with them.
    """

    policy: Policy
    estimates: dict[str, Estimate]
    limits: dict[str, Limit]
    everyone: tuple[dict[str, Estimate], ...]
    advantage: Estimate
    path: dict[str, np.ndarray]
    chosen: int
    passed: int
    confidence: float
    facts: FitSummary
    caveat: str | None = None
    given_up: Estimate | None = None
    full_kind: str | None = None
    robustness: float | None = None
    sensitivity: Sensitivity | None = None
    ranges: dict[str, np.ndarray] = field(default_factory=dict)
    by_group: tuple[GroupEstimates, ...] = ()
    effect_model: EffectModel | None = None
    standing: Standing | None = None

    @property
    def certified(self) -> bool:
        return self.caveat is None

    @property
    def kind(self) -> str | None:
        """Whether it treats "nobody", is a "lottery" or is a "rule".

        A lottery draws everyone, with chances that are the same or not shown to do better than if
        they were. A file of format 1 does not tell a lottery from a rule, and gives None.
        """
        draws = self.facts.diagnostics.draws
        if not self.chosen:
            return "nobody"
        if draws is None:
            return None
        by_lot = draws.drawn == 1 and (draws.alike or self.personalising <= 0)
        return "lottery" if by_lot else "rule"

    @property
    def personalising(self) -> int:
        """1 if the policy is shown to beat the best lottery, −1 if to do worse, and otherwise 0."""
        noticeable = 0.01 * abs(self.gain.estimate)  # The walk is no finer than that.
        return int(self.advantage.lower > noticeable) - int(self.advantage.upper < -noticeable)

    @property
    def groups(self) -> pd.DataFrame | None:
        """Each group's share treated, gain and harm with their bounds, if the fit had `groups`."""
        return frame(self)

    @property
    def frontier(self) -> pd.DataFrame:
        """The path from treating nobody to the unconstrained rule, one policy a row.

        Each bound covers its own policy only: a limit picked after seeing them is not certified.
        """
        columns = {"share_treated": self.path[TREATED][:, 0]}
        for name, table in self.path.items():
            if name != TREATED:
                columns |= dict(zip(headings(name, self.harms), table.T, strict=True))
        index = np.arange(len(self.path[GAIN]))
        columns["certified"] = (index <= self.passed) & self.certified
        columns["chosen"] = index == self.chosen
        return pd.DataFrame(columns)

    def plan(self, rows: int | Sequence[int] | None = None) -> pd.DataFrame:
        """The share treated and the gain to expect from a new study with each number of `rows`.

        It has this study's design, limits and way of ranking people. The bounds are one-sided, and
        cover the policy that it would return. By default, sizes are a half to 16 times this.
        """
        if isinstance(self.policy.rule, LogisticRule):
            raise ValueError("method='paper' keeps no margin, so more rows would not loosen it.")
        sizes, own = read_sizes(rows, self.facts.rows), self.facts.rows
        maxima = {name: limit.maximum for name, limit in self.limits.items()}
        path = self.path | {n: at_worst(self.path[n], own) for n, own in self.ranges.items()}
        found = [forecast(path, maxima, self.confidence, size / own).ravel() for size in sizes]
        names = [n + end for n in ("share_treated", GAIN) for end in ("", "_lower", "_upper")]
        return pd.DataFrame(found, pd.Index(sizes, name="rows"), names).reset_index()
