"""A study once everything slow is done, ready to be certified at any limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from fwpolicy.api.options import Options
from fwpolicy.api.result import Result
from fwpolicy.diagnostics.summary import gather_facts
from fwpolicy.inference.certificate import walk
from fwpolicy.inference.comparison import measure_advantage, measure_everyone
from fwpolicy.inference.criteria import GAIN, TREATED, Criterion
from fwpolicy.inference.measure import Estimate, Measures, Policies
from fwpolicy.inference.scores import Scores, make_scores
from fwpolicy.nuisance.cross_fit import Nuisances, held_out_observations
from fwpolicy.policies.policy import Policy, Rule
from fwpolicy.problem.problem import Problem
from fwpolicy.report.records import Limit
from fwpolicy.study.encoding import Encoder
from fwpolicy.study.fingerprint import fingerprints
from fwpolicy.study.study import Study


class Path(Protocol):
    """Policies by level, from treating nobody at level 0 to the unconstrained rule."""

    @property
    def levels(self) -> np.ndarray: ...
    def policies(self, levels: np.ndarray) -> Policies: ...
    def rule(self, level: float) -> Rule: ...
    def promises_gain(self, level: float) -> bool: ...
    def prices(self, level: float) -> np.ndarray: ...


def score_study(study: Study, nuisances: Nuisances, criteria: Mapping[str, Criterion]) -> Scores:
    """Each row's scores, from models that never saw its fold."""
    with_u = {criterion.response for criterion in criteria.values() if criterion.form == "u"}
    seen = {n: held_out_observations(study, nuisances, n, n in with_u) for n in study.responses}
    return make_scores(criteria, seen, study.clusters)


@dataclass(frozen=True)
class Fitted:
    """`path_for` takes the limits' maxima. `encoder` makes the features that the policy may use."""

    study: Study
    nuisances: Nuisances
    problem: Problem
    encoder: Encoder
    path_for: Callable[[np.ndarray], Path]
    options: Options
    caveat: str | None
    level: float = 0.0

    def certify(self, problem: Problem) -> Result:
        scores = score_study(self.study, self.nuisances, problem.criteria)
        path = self.path_for(np.array(list(problem.maxima.values())))
        # No share is above 1, whatever its bound says.
        tested = {n: most for n, most in problem.maxima.items() if (n, most) != (TREATED, 1)}
        walked = walk(scores, path.policies, path.levels, tested, self.options.confidence)
        chosen = walked.last if path.promises_gain(walked.levels[walked.last]) else 0
        level = walked.levels[chosen]

        def estimates(measures: Measures, policy: int) -> dict[str, Estimate]:
            return {n: measures.at(policy, n, problem.criteria[n].unit) for n in measures.names}

        own = estimates(walked.measures, chosen)
        everyone = measure_everyone(scores, self.options.confidence)
        policy = path.policies(np.array([level]))
        advantage = measure_advantage(scores, policy, tested, self.options.confidence)
        prices = path.prices(level) * problem.criteria[GAIN].unit
        limits = {}
        for (name, most), price in zip(problem.maxima.items(), prices, strict=True):
            nearly = bool(walked.stopped_by) and price > 0 and own[name].upper >= 0.95 * most
            binds = bool(name in walked.stopped_by or nearly)
            limits[name] = Limit(most, binds, float(price) if binds else 0.0)
        shipped = Policy(
            self.study.arms, self.encoder, path.rule(level), fingerprints(self.study, self.encoder)
        )
        return Result(
            policy=shipped,
            estimates=own,
            limits=limits,
            everyone=tuple(estimates(everyone, arm) for arm in range(len(everyone.table))),
            advantage=estimates(advantage, 0)[GAIN],
            path={n: walked.measures.column(n) * c.unit for n, c in problem.criteria.items()},
            chosen=chosen,
            passed=walked.last,
            confidence=self.options.confidence,
            facts=gather_facts(self.study, self.nuisances, problem, shipped, self.options.seed),
            caveat=self.caveat,
            fitted=replace(self, problem=problem, level=level),
        )
