"""Reduce a study and its fit to the totals that a result keeps."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import version

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.gather import diagnose
from fwpolicy.diagnostics.incidence import summarise_horizons
from fwpolicy.diagnostics.records import FitSummary, StudySummary
from fwpolicy.diagnostics.risks import measure_risks
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.policy import Policy
from fwpolicy.problem.criteria import GAIN, Criterion
from fwpolicy.problem.problem import Problem
from fwpolicy.study.disclosure import SMALLEST_GROUP, disclosed, is_small
from fwpolicy.study.study import OUTCOME, Study


def summarise_fit(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    weights: Float[np.ndarray, " rows"],
    policy: Policy,
    seed: int,
    effects: Mapping[str, float],
    disagreement: float | None,
) -> FitSummary:
    """`weights` are those of the scores, which may leave out rows that shaped the policy.

    `effects` holds the policy's estimated effect on each response.
    """
    unsupported = np.any([(c == 0).any(axis=1) for c in nuisances.propensity.values()], axis=0)
    return FitSummary(
        **vars(summarise_study(study, problem, unsupported, weights)),
        seed=seed,
        versions=dict(_versions()),
        diagnostics=diagnose(replace(study, weights=weights), nuisances, policy, seed),
        covariates=study.encoder.names,
        risks=measure_risks(study, nuisances, effects, weights),
        disagreement=disagreement,
    )


def summarise_study(
    study: Study, problem: Problem, unsupported: np.ndarray, weights: Float[np.ndarray, " rows"]
) -> StudySummary:
    """`unsupported` is how far each row is charged a worst case, for lack of positivity."""
    share = float(np.average(unsupported, weights=weights))
    forms = [criterion.form for criterion in problem.criteria.values()]
    gain = problem.criteria.get(GAIN, Criterion(None))
    return StudySummary(
        arm_rows=tuple(np.bincount(study.arm).tolist()),
        events={
            name: disclosed(float(np.nansum(response.values)))
            for name, response in study.responses.items()
            if name != OUTCOME
        },
        missing={name: disclosed(int((~r.observed).sum())) for name, r in study.responses.items()},
        names=study.names,
        clusters=None if study.clusters is None else int(study.clusters.max()) + 1,
        weighted=bool(np.ptp(study.weights) > 0),
        known_propensity=study.propensity is not None,
        unsupported=SMALLEST_GROUP / study.rows if is_small((unsupported > 0).sum()) else share,
        binary_outcome=study.binary_outcome,
        lower_is_better=study.lower_is_better,
        hurt_bound=next((form for form in forms if form in ("u", "w")), None),
        rho=float(gain.rho),
        charges_cost=bool(np.any(gain.offset)),
        hidden_confounding=problem.odds_ratio,
        horizons=summarise_horizons(study),
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("fwpolicy", "jax", "numpy", "scikit-learn")}
