"""`share_hurt`: bounds on the share of people whose outcome a policy makes worse."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from fwpolicy.api.evaluation.judge import Cohort, judge, read_cohort
from fwpolicy.api.options import read_options
from fwpolicy.inference.criteria import HURT, Criterion
from fwpolicy.inference.measure import Estimate
from fwpolicy.report import evaluation as text
from fwpolicy.study.study import OUTCOME

_ASSUMPTION = (
    "Nobody is seen under both arms, so the share hurt can only be bounded. The bound u assumes "
    "that a person's two outcomes are not negatively correlated, given the covariates; the lower "
    "bound and w hold however they relate."
)


@dataclass(frozen=True, eq=False, repr=False)
class ShareHurt:
    """Bounds on the share of all people who do well under control and badly under the policy.

    Attributes:
        lower: the lower bound, E[π max(μ0 − μ1, 0)].
        u: the upper bound E[π μ0(1 − μ1)], if the two outcomes are not negatively correlated.
        w: the upper bound E[π min(μ0, 1 − μ1)], which assumes nothing about them.
        confidence: the level of each estimate's one-sided bounds.
        facts: totals that describe the cohort.
    """

    lower: Estimate
    u: Estimate
    w: Estimate
    confidence: float
    facts: Cohort

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The three bounds by name, as a `Result` and an `Evaluation` give their own."""
        return {"lower": self.lower, "u": self.u, "w": self.w}

    def __repr__(self) -> str:
        bounds = {"Lower bound": self.lower, "Upper bound u": self.u, "Upper bound w": self.w}
        lines = {words: (HURT, bound) for words, bound in bounds.items()}
        table = text.table(self, "Hurt per 1,000 people", lines)
        return f"{table}\n\n{text.notes(self.facts, self.confidence, _ASSUMPTION)}"


def share_hurt(
    policy: Any,
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    control: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    lower_is_better: bool | None = None,
    learners: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
    folds: Any = 5,
) -> ShareHurt:
    """Bound the share whom a policy hurts, for a binary outcome. Arguments are as in `evaluate`."""
    policies = {"policy": policy}
    study = read_cohort(
        policies,
        X,
        control,
        lower_is_better,
        treatment=treatment,
        outcome=outcome,
        propensity=propensity,
        weights=weights,
        clusters=clusters,
        others={"folds": folds},
    )
    if not study.responses[OUTCOME].binary:
        raise ValueError("outcome must be binary for the share of people hurt.")
    options = read_options(study, confidence=confidence, seed=seed, learners=learners, folds=folds)
    criteria: dict[str, Criterion] = {
        "lower": Criterion(OUTCOME, "least_hurt"),
        "u": Criterion(OUTCOME, "u"),
        "w": Criterion(OUTCOME, "w"),
    }
    (estimates,), cohort = judge(policies, X, study, criteria, options)
    shares = {n: Estimate(*np.clip(astuple(e), 0, 1).tolist()) for n, e in estimates.items()}
    return ShareHurt(**shares, confidence=options.confidence, facts=cohort)
