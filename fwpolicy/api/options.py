"""How to fit, checked against the study before any long work."""

from dataclasses import dataclass, replace
from typing import Any

from fwpolicy.policies.path import read_policy_columns
from fwpolicy.policies.smooth.grid import read_grid
from fwpolicy.problem.problem import Problem
from fwpolicy.study import checks
from fwpolicy.study.study import Study


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `fit` that go to its steps. `published` is as in `score_study`."""

    confidence: float
    seed: int
    learners: Any
    predictions: Any
    policy_columns: Any
    folds: Any
    correction: str
    progress: bool
    rule: str
    lambdas: Any = None
    betas: Any = None
    published: str | None = None

    def checked(self, study: Study, problem: Problem) -> "Options":
        """All but those of the nuisances, whose step comes first and checks its own."""
        checks.check_choice(self.correction, "correction", ("sieve", "targeting", "none"))
        grouped = any(own.within for own in problem.criteria.values())
        if grouped and self.rule == "smooth":
            raise ValueError("rule='smooth' takes one limit, and max_group_harm is several.")
        if (grouped or problem.odds_ratio > 1) and (
            self.published or self.correction == "targeting"
        ):
            raise ValueError(
                "hidden_confounding and max_group_harm are no part of the published recipes. "
                "Leave method, estimator and correction at their defaults."
            )
        if self.rule == "smooth":
            read_grid(study, problem, self.lambdas, self.betas)
        elif self.lambdas is not None or self.betas is not None:
            raise ValueError(
                "lambdas and betas need rule='smooth'. The others cover every λ and have no β."
            )
        elif self.correction == "targeting":
            raise ValueError(
                "correction='targeting' needs rule='smooth', as it corrects at one λ and β at a "
                "time. The others take 'sieve' or 'none'."
            )
        return replace(
            self,
            confidence=checks.check_confidence(self.confidence),
            seed=checks.check_seed(self.seed),
            policy_columns=read_policy_columns(self.policy_columns, study),
        )
