"""The steps that every evaluation shares: read the policies, fit the nuisances, measure."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fwpolicy.api.evaluation.given import learned_policy, read_chances
from fwpolicy.api.evaluation.own_study import find_overlap
from fwpolicy.api.fitted import score_study
from fwpolicy.api.options import Options
from fwpolicy.api.result import Result
from fwpolicy.diagnostics.records import Cohort
from fwpolicy.inference.criteria import Criterion
from fwpolicy.inference.measure import Estimate, measure
from fwpolicy.nuisance.cross_fit import cross_fit
from fwpolicy.nuisance.folds import assign_folds
from fwpolicy.study.study import OUTCOME, Study, read_study


def read_cohort(
    policies: Mapping[str, Any], X: Any, control: Any, lower_is_better: bool | None, **roles: Any
) -> Study:
    """The study. A learned policy gives the default control, and a result the better direction."""
    if control is None:
        control = next((p.arms[0] for p in map(learned_policy, policies.values()) if p), None)
    if lower_is_better is None:
        results = (given for given in policies.values() if isinstance(given, Result))
        lower_is_better = next((result.facts.lower_is_better for result in results), False)
    return read_study(X, control=control, lower_is_better=lower_is_better, learns=False, **roles)


def judge(
    policies: Mapping[str, Any],
    X: Any,
    study: Study,
    criteria: Mapping[str, Criterion],
    options: Options,
) -> tuple[list[dict[str, Estimate]], Cohort]:
    """Estimates for each policy and, if there are two, for the first less the second."""
    chances = np.stack([read_chances(p, name, X, study)[:, 1:] for name, p in policies.items()])
    overlaps = [find_overlap(given, name, X, study) for name, given in policies.items()]
    optimism = np.zeros_like(chances)
    for i, overlap in enumerate(overlaps):
        if overlap:
            chances[i], optimism[i] = overlap.held_out(chances[i], study)
    if len(policies) == 2:
        chances, optimism = (np.stack([*part, part[0] - part[1]]) for part in (chances, optimism))

    seen = [overlap for overlap in overlaps if overlap]
    nuisances = seen[0].nuisances(study) if seen and not options.learners else None
    if nuisances is None:
        fold = assign_folds(study, options.folds, np.random.default_rng(options.seed))
        nuisances = cross_fit(study, fold, options.learners, options.seed)
    scores = score_study(study, nuisances, criteria)
    if scores.values.shape[-1] > 1:
        # Where an arm is unseen, the cautious reading of a lower bound is the smallest.
        least = np.array([criterion.form == "least_hurt" for criterion in criteria.values()])
        values = np.where(least[:, None], scores.values[..., [1, 1, 2]], scores.values)
        scores = replace(scores, values=values)
    measures = measure(scores, lambda i: (chances[:, i], optimism[:, i]), options.confidence)

    unseen = np.any([chance == 0 for chance in nuisances.chances.values()], axis=0)
    blind = (chances * (unseen[:, :1] | unseen[:, 1:])).sum(axis=2).max(axis=0)
    outcome = study.responses[OUTCOME]
    cohort = Cohort(
        rows=study.rows,
        missing={name: int((~r.observed).sum()) for name, r in study.responses.items()},
        unsupported=float(np.average(blind, weights=study.weights)),
        known_propensity=study.propensity is not None,
        binary_outcome=outcome.binary and outcome.unit == 1,
        lower_is_better=study.lower_is_better,
        held_out=bool(seen),
        caveat=next(
            filter(None, (o.fitted.options.caveat(nuisances) for o in seen)), nuisances.caveat
        ),
    )
    estimates = [
        {name: measures.at(policy, name, criterion.unit) for name, criterion in criteria.items()}
        for policy in range(len(chances))
    ]
    return estimates, cohort
