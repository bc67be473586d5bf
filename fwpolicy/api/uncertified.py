"""Fits that are judged on the paper's own scores, and so are never certified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fwpolicy.api.fitted import Fitted
from fwpolicy.api.result import Result
from fwpolicy.diagnostics.summary import gather_facts
from fwpolicy.inference.criteria import GAIN, HURT
from fwpolicy.inference.measure import Policies
from fwpolicy.policies.contrasts import observe
from fwpolicy.policies.logistic.optimise import optimise
from fwpolicy.policies.logistic.rule import LogisticRule
from fwpolicy.problem.problem import Problem
from fwpolicy.problem.published_scores import with_published_scores
from fwpolicy.report.records import Limit
from fwpolicy.study.study import OUTCOME

_RAISED = 1.1


@dataclass(frozen=True, kw_only=True)
class Rescored(Fitted):
    """The usual path of policies, walked on the scores of another `estimator`."""

    estimator: str

    def certify(self, problem: Problem) -> Result:
        seen = observe(self.study, self.nuisances, OUTCOME, self.nuisances.held_out(OUTCOME))
        result = self._choose(with_published_scores(problem, seen, self.estimator))
        assert result.fitted is not None
        return replace(
            result,
            facts=gather_facts(
                self.study, self.nuisances, problem, result.policy, self.options.seed
            ),
            fitted=replace(result.fitted, problem=problem),
        )

    def _choose(self, scored: Problem) -> Result:
        return Fitted.certify(self, scored)


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(Rescored):
    """A logistic policy whose estimated harm is within the limit, with no margin."""

    def _choose(self, scored: Problem) -> Result:
        features = self.study.features[:, self.study.encoder.select(self.encoder.names)[1]]
        weights, most = self.study.weights, scored.maxima[HURT]
        scores = np.stack([np.asarray(scored.criteria[name].offset) for name in (GAIN, HURT)])
        maxima = np.array([most, _RAISED * most, np.inf])
        benefits, harms = scores[:, None].repeat(len(maxima), axis=1)
        rules = optimise(features, benefits, harms, maxima, weights)
        gain, harm = _means(scores, rules, features, weights)
        binds = bool(harm[2] > most)
        price = max(gain[1] - gain[0], 0) / (maxima[1] - most) if binds and most else 0.0

        path = _OnePolicy(rules[0], features)
        result = Fitted.certify(
            replace(self, path_for=path), replace(scored, maxima={HURT: np.inf})
        )
        limit = Limit(most, binds, float(price * scored.criteria[GAIN].unit))
        return replace(result, limits={HURT: limit})


def _means(
    scores: np.ndarray, rules: Sequence[LogisticRule], features: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    chances = np.stack([rule.chances(features) for rule in rules])
    return np.einsum("cia,pia,i->cp", scores, chances, weights / weights.sum())


@dataclass(frozen=True)
class _OnePolicy:
    """The path from treating nobody straight to one rule, whatever the limits."""

    only: LogisticRule
    features: np.ndarray

    def __call__(self, maxima: np.ndarray) -> "_OnePolicy":
        return self

    @property
    def levels(self) -> np.ndarray:
        return np.array([0.0, 1.0])

    def policies(self, levels: np.ndarray) -> Policies:
        return lambda rows: (levels[:, None, None] * self.only.chances(self.features[rows]), None)

    def rule(self, level: float) -> LogisticRule:
        return replace(self.only, ceiling=float(level * self.only.ceiling))

    def promises_gain(self, level: float) -> bool:
        return self.only.ceiling > 0

    def prices(self, level: float) -> np.ndarray:
        return np.zeros(1)
