"""What every evaluation does: read the policies, fit the nuisances, score and estimate."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fwpolicy.api.evaluation.given import learned_policy, read_chances
from fwpolicy.api.evaluation.own_study import find_own_rows
from fwpolicy.api.result import Result
from fwpolicy.diagnostics.records import GroupEstimates
from fwpolicy.diagnostics.subgroups import estimate_by_group
from fwpolicy.diagnostics.summary import summarise_study
from fwpolicy.inference.caveats import find_caveats, in_words
from fwpolicy.inference.certificate import estimate
from fwpolicy.inference.measure import Estimate
from fwpolicy.nuisance.estimation import fit_nuisances
from fwpolicy.nuisance.scoring import score_study
from fwpolicy.nuisance.user_learner import read_learners
from fwpolicy.problem.problem import Problem
from fwpolicy.report.evaluation import Grounds
from fwpolicy.study.checks import check_confidence, check_seed
from fwpolicy.study.study import Study, read_study


def read_cohort(
    policies: Mapping[str, Any], X: Any, control: Any, lower_is_better: bool | None, **roles: Any
) -> Study:
    """The study. A learned policy gives the default control, and a result the better direction."""
    if control is None:
        control = next((p.arms[0] for p in map(learned_policy, policies.values()) if p), None)
    if lower_is_better is None:
        results = (given for given in policies.values() if isinstance(given, Result))
        lower_is_better = next((result.facts.lower_is_better for result in results), None)
    return read_study(X, control=control, lower_is_better=lower_is_better, learns=False, **roles)


def estimate_policies(
    policies: Mapping[str, Any],
    X: Any,
    study: Study,
    problem: Problem,
    *,
    learners: Any,
    folds: Any,
    seed: Any,
    confidence: Any,
) -> tuple[list[dict[str, Estimate]], list[tuple[GroupEstimates, ...]], Grounds]:
    """Estimates for each policy and, if there are two, for the first less the second."""
    confidence, seed = check_confidence(confidence), check_seed(seed)
    learners = read_learners(learners, study)
    chances = np.stack([read_chances(p, name, X, study)[:, 1:] for name, p in policies.items()])
    optimism, fits = np.zeros_like(chances), []
    for i, (name, given) in enumerate(policies.items()):
        if own := find_own_rows(given, name, X, study):
            chances[i], optimism[i] = own.held_out(chances[i], study)
            fits.append(own)
    if len(policies) == 2:
        chances, optimism = (np.stack([*part, part[0] - part[1]]) for part in (chances, optimism))

    nuisances = fits[0].nuisances(study) if fits and not learners else None
    nuisances = nuisances or fit_nuisances(study, folds=folds, learners=learners, seed=seed)
    scores = score_study(study, nuisances, problem)
    # The user's folds and predictions matter only if a policy learned from these rows with them.
    learned = [own.fitted.scores.provenance for own in fits]
    provenance = replace(
        scores.provenance,
        given_folds=any(each.given_folds for each in learned),
        given_predictions=sum((each.given_predictions for each in learned), ()),
    )
    estimates = estimate(chances, scores, problem, optimism=optimism, confidence=confidence)
    by_group = estimate_by_group(study, chances, optimism, scores, problem, confidence)

    unseen = np.any([each == 0 for each in nuisances.propensity.values()], axis=0)
    blind = (chances * (unseen[:, :1] | unseen[:, 1:])).sum(axis=2).max(axis=0)
    return (
        estimates,
        by_group,
        Grounds(
            confidence=confidence,
            facts=summarise_study(study, problem, blind, study.weights),
            held_out=bool(fits),
            caveat=in_words(find_caveats(provenance)),
        ),
    )
