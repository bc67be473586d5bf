"""`score_study`: each row's scores, from models that never saw its fold."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from fwpolicy.balance.error_products import estimate_error_products
from fwpolicy.balance.reach import assigned_weights
from fwpolicy.inference.published import ESTIMATORS, as_published
from fwpolicy.inference.scores import Scores, make_scores
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.problem.problem import Problem
from fwpolicy.study.checks import check_choice
from fwpolicy.study.response import Observations
from fwpolicy.study.study import OUTCOME, Study


def score_study(
    study: Study,
    nuisances: Nuisances,
    problem: Problem,
    *,
    rows: Bool[np.ndarray, " rows"] | None = None,
    published: str | None = None,
) -> Scores:
    """Doubly robust scores for each of the problem's criteria.

    Args:
        rows: Marks the rows that count, where a policy learned from the others. By default, all.
        published: "aipw", "ipw" or "or" scores the gain and the share hurt as Li et al. do. Such
            scores are never certified.
    """
    if rows is not None:
        rows = np.asarray(rows)
        if rows.dtype != bool or rows.shape != (study.rows,) or not study.weights[rows].any():
            raise ValueError(f"rows must be {study.rows:,} booleans that mark some of the study.")
        study = replace(study, weights=study.weights * rows)
    criteria = problem.criteria
    if published is not None:
        check_choice(published, "published", ESTIMATORS)
        outcome = observe(study, nuisances, OUTCOME, nuisances.held_out(OUTCOME))
        criteria = as_published(criteria, outcome, published)
    with_u = {criterion.response for criterion in criteria.values() if criterion.form == "u"}
    seen = {name: _held_out(study, nuisances, name, name in with_u) for name in study.responses}
    provenance = replace(nuisances.provenance, published=published)
    return replace(make_scores(criteria, seen, study.clusters), provenance=provenance)


def observe(study: Study, nuisances: Nuisances, name: str, means: np.ndarray) -> Observations:
    response = nuisances.completed.get(name, study.responses[name])
    return response.observe(study.arm, means, nuisances.propensity[name], study.weights)


def _held_out(study: Study, nuisances: Nuisances, name: str, error_products: bool) -> Observations:
    """A response as the certificate reads it. Only the bound u needs `error_products`."""
    seen = observe(study, nuisances, name, nuisances.held_out(name))
    if error_products:
        products = estimate_error_products(study, seen, nuisances.fold, nuisances.means[name])
        seen = replace(seen, error_products=products)
    if study.propensity is None or not study.responses[name].complete:
        seen = replace(seen, basis=nuisances.basis, assigned=assigned_weights(study))
    return seen
