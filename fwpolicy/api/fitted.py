"""What each step of a fit returned, which a result keeps while it is in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fwpolicy.api.options import Options
from fwpolicy.diagnostics.incidence import measure_incidence
from fwpolicy.diagnostics.records import GroupEstimates
from fwpolicy.diagnostics.sensitivity import assess_confounding
from fwpolicy.diagnostics.subgroups import estimate_by_group
from fwpolicy.diagnostics.summary import summarise_fit
from fwpolicy.inference.caveats import in_words
from fwpolicy.inference.certificate import Certificate, certify, estimate
from fwpolicy.inference.robustness import measure_ranges
from fwpolicy.inference.scores import Scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.policies.even_groups import even_groups
from fwpolicy.policies.path import PolicyPath
from fwpolicy.policies.policy import Policy
from fwpolicy.problem.criteria import GAIN
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.reading import change_limits
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.study import OUTCOME, Study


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
        confidence = self.options.confidence
        path = even_groups(self.path.for_problem(problem), self.scores, problem, confidence)
        certificate = certify(path, self.scores, problem, confidence=confidence)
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
            self._effects(),
            path.disagreement(found.position) if found.chosen else None,
        )
        if facts.horizons:
            held_out = np.add(*path.held_out(found.position))[0]
            tested = replace(self.study, weights=self.scores.weights)
            curves = measure_incidence(tested, self.nuisances, held_out, facts.risks)
            facts = replace(facts, incidence=curves)
        robustness, sensitivity = assess_confounding(
            self.nuisances, self.scores, self.problem, path, found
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
            robustness=robustness,
            sensitivity=sensitivity,
            ranges=self._ranges() if self.problem.odds_ratio > 1 else {},
            by_group=self._by_group() if self.study.groups else (),
        )

    def _ranges(self) -> dict[str, np.ndarray]:
        policies = self.path.policies(self.certificate.positions)
        return measure_ranges(self.scores, policies, self.problem)

    def _by_group(self) -> tuple[GroupEstimates, ...]:
        policy, confidence = self.path.held_out(self.certificate.position), self.options.confidence
        return estimate_by_group(self.study, *policy, self.scores, self.problem, confidence)[0]

    def _effects(self) -> dict[str, float]:
        """The policy's effect on each response. A net reward is not its effect on the outcome."""
        estimates, gain = self.certificate.estimates, self.problem.criteria[GAIN]
        if gain.rho != 1 or np.any(gain.offset):
            plain = Problem({GAIN: replace(gain, rho=1.0, offset=0.0)}, maxima={})
            scores = score_study(self.study, self.nuisances, plain, rows=self.scores.weights > 0)
            chances, optimism = self.path.held_out(self.certificate.position)
            estimates = estimates | estimate(chances, scores, plain, optimism=optimism)[0]
        return {n: estimates[GAIN if n == OUTCOME else n].estimate for n in self.study.responses}
