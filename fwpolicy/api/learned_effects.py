"""A fit's effects, which are learned only when they are first asked for or saved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fwpolicy.api.fitted import Fitted
from fwpolicy.diagnostics.sample import sample_rows
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.policies.contrasts import correct_contrasts
from fwpolicy.policies.effects.learning import learn_effects
from fwpolicy.policies.effects.model import EffectModel
from fwpolicy.policies.effects.standing import Standing, find_standing
from fwpolicy.policies.policy import Rule
from fwpolicy.runtime.forks import refuse_if_forked


@dataclass(frozen=True, eq=False)
class LearnedEffects:
    """They do not depend on the limits' values, so all results of one fit share them."""

    fitted: Fitted

    @cached_property
    def model(self) -> EffectModel:
        refuse_if_forked()
        fitted, options = self.fitted, self.fitted.options
        given = fitted.study, fitted.nuisances, fitted.problem
        splits = fitted.path.contrasts or [
            correct_contrasts(*given, sieve=options.correction != "none", seed=options.seed)
        ]
        # Published scores need not show the noise in the study.
        scores = score_study(*given) if options.published else fitted.scores
        return learn_effects(*given, scores, splits, options.policy_columns)

    def standing(self, rule: Rule) -> Standing | None:
        study = self.fitted.study
        rows = sample_rows(study, np.random.default_rng([self.fitted.options.seed, 2]))
        read = study.encoder.select(self.fitted.options.policy_columns)[1]
        return find_standing(rule, study.features[rows][:, read], study.weights[rows])
