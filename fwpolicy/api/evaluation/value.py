"""`evaluate`: what any given policy gains and costs, alone or against another."""

from dataclasses import dataclass, replace
from typing import Any

from fwpolicy.api.evaluation.judge import Cohort, judge, read_cohort
from fwpolicy.api.options import read_options
from fwpolicy.inference.criteria import GAIN
from fwpolicy.inference.estimated import Estimated
from fwpolicy.inference.measure import Estimate
from fwpolicy.problem.problem import read_criteria
from fwpolicy.report import evaluation as text
from fwpolicy.report.wording import describe


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Estimated):
    """A policy's estimates against treating nobody, named as a `Result`'s are.

    Attributes:
        estimates: the "gain", each adverse event, the share "treated" and, if given, the "cost".
        confidence: the level of every one-sided bound.
        facts: totals that describe the cohort.
        versus: the same for the policy that it was compared with, if any.
        difference: this policy less that one, paired row by row.
        baseline: in words, what the estimates are measured against.
    """

    estimates: dict[str, Estimate]
    confidence: float
    facts: Cohort
    versus: "Evaluation | None" = None
    difference: "Evaluation | None" = None
    baseline: str = "treating nobody"

    def __repr__(self) -> str:
        tables, verdicts = [self._table("The policy")], []
        if self.versus and self.difference:
            tables += [self.versus._table("The other"), self.difference._table("The policy")]
            verdicts = [_verdict(name, self.difference) for name in (GAIN, *self.harms)]
        return "\n\n".join([*tables, text.notes(self.facts, self.confidence, *verdicts)])

    def _table(self, subject: str) -> str:
        worded: Any = self
        lines = {describe(worded, name): (name, value) for name, value in self.estimates.items()}
        return text.table(self, f"{subject}, against {self.baseline}", lines)


def _verdict(name: str, difference: Evaluation) -> str:
    value = difference.estimates[name]
    what = "gain" if name == GAIN else "harm" if len(difference.harms) == 1 else f"harm in {name}"
    if value.lower <= 0 <= value.upper:
        return f"The two policies' {what} cannot be told apart."
    return f"The policy's {what} is {'larger' if value.lower > 0 else 'smaller'} than the other's."


def evaluate(
    policy: Any,
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    adverse: Any = None,
    versus: Any = None,
    control: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    lower_is_better: bool | None = None,
    learners: Any = None,
    cost: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
    folds: Any = 5,
) -> Evaluation:
    """Estimate a policy's gain, harms and share treated on a cohort, with one-sided bounds.

    On the study that a policy was learned from, a result in memory is judged through its held-out
    folds, and any other form of that policy is refused. Arguments not listed are as in `fit`.

    Args:
        policy: A `Result` or a `Policy`; one arm's label, for everyone; a column of arms; chances,
            as a dict by arm or a (rows, arms) array with control first; or a function from X to
            any of the last three.
        versus: A second policy, in any of those forms, for the paired difference.
        control: The reference arm. By default, a learned policy's own.
        lower_is_better: By default, as the given `Result` was fitted, and otherwise False.
    """
    policies = {"policy": policy} | ({} if versus is None else {"versus": versus})
    study = read_cohort(
        policies,
        X,
        control,
        lower_is_better,
        treatment=treatment,
        outcome=outcome,
        adverse=adverse,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        others={"cost": cost, "folds": folds},
    )
    options = read_options(study, confidence=confidence, seed=seed, learners=learners, folds=folds)
    estimates, cohort = judge(policies, X, study, read_criteria(study, cost), options)
    own, *others = (Evaluation(each, options.confidence, cohort) for each in estimates)
    if not others:
        return own
    return replace(own, versus=others[0], difference=replace(others[1], baseline="the other"))
