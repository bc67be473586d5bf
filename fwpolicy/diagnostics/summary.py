"""Reduce a study and its fit to the totals that a result keeps."""

from functools import cache
from importlib.metadata import version

import numpy as np

from fwpolicy.diagnostics.gather import diagnose
from fwpolicy.diagnostics.records import Facts
from fwpolicy.inference.criteria import GAIN
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.policies.policy import Policy
from fwpolicy.problem.problem import Problem
from fwpolicy.study.disclosure import SMALLEST_GROUP, disclosed, is_small
from fwpolicy.study.study import OUTCOME, Study


def gather_facts(
    study: Study, nuisances: Nuisances, problem: Problem, policy: Policy, seed: int
) -> Facts:
    unsupported = np.any([(c == 0).any(axis=1) for c in nuisances.chances.values()], axis=0)
    share = float(np.average(unsupported, weights=study.weights))
    outcome = study.responses[OUTCOME]
    forms = [criterion.form for criterion in problem.criteria.values()]
    return Facts(
        arm_rows=tuple(np.bincount(study.arm).tolist()),
        events={
            name: disclosed(float(np.nansum(response.values)))
            for name, response in study.responses.items()
            if name != OUTCOME
        },
        missing={name: disclosed(int((~r.observed).sum())) for name, r in study.responses.items()},
        clusters=None if study.clusters is None else int(study.clusters.max()) + 1,
        weighted=bool(np.ptp(study.weights) > 0),
        known_propensity=study.propensity is not None,
        unsupported=SMALLEST_GROUP / study.rows if is_small(unsupported.sum()) else share,
        binary_outcome=outcome.binary and outcome.unit == 1,
        lower_is_better=study.lower_is_better,
        hurt_bound=next((form for form in forms if form in ("u", "w")), None),
        rho=float(problem.criteria[GAIN].rho),
        charges_cost=bool(np.any(problem.criteria[GAIN].offset)),
        seed=seed,
        versions=dict(_versions()),
        diagnostics=diagnose(study, nuisances, policy, seed),
        covariates=study.encoder.names,
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("fwpolicy", "jax", "numpy", "scikit-learn")}
