"""What each step of a fit returned, which a result keeps while it is in memory."""

from dataclasses import dataclass, replace
from typing import Any

from fwpolicy.api.options import Options
from fwpolicy.diagnostics.summary import summarise_fit
from fwpolicy.inference.caveats import in_words
from fwpolicy.inference.certificate import Certificate, certify
from fwpolicy.inference.scores import Scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.path import PolicyPath
from fwpolicy.policies.policy import Policy
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import change_limits
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.study import Study


@dataclass(frozen=True, eq=False)
class Fitted:
    study: Study
    problem: Problem
    options: Options
    nuisances: Nuisances
    scores: Scores
    path: PolicyPath
    certificate: Certificate

    def with_limits(self, **maxima: Any) -> "Fitted":
        """The last two steps again, for other values of the limits."""
        problem = change_limits(self.problem, **maxima)
        path = self.path.for_problem(problem)
        certificate = certify(path, self.scores, problem, confidence=self.options.confidence)
        return replace(self, problem=problem, path=path, certificate=certificate)

    def record(self) -> ResultRecord:
        """What is reported and saved, which holds no row."""
        found, path = self.certificate, self.path
        facts = summarise_fit(
            self.study,
            self.nuisances,
            self.problem,
            self.scores.weights,
            Policy(self.study.arms, path.encoder, path.rule(found.position)),
            self.options.seed,
        )
        return ResultRecord(
            policy=path.policy(found.position),
            estimates=found.estimates,
            limits=found.limits,
            everyone=found.everyone,
            advantage=found.advantage,
            path=found.path,
            chosen=found.chosen,
            passed=found.passed,
            confidence=found.confidence,
            facts=facts,
            caveat=in_words(found.caveats),
        )
