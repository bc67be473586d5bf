"""Estimate the product of two arms' errors, which biases the bound u even in a trial.

u multiplies two means, so its score is off by the product of their errors. Many weak effect
modifiers make that negative. Within the span of a basis, residuals from two different folds, under
the model that saw neither, estimate it without bias.
"""

from itertools import permutations

import numpy as np
from jaxtyping import Float

from fwpolicy.balance.evidence import Targets
from fwpolicy.balance.search import find_basis
from fwpolicy.inference.balancing import gram
from fwpolicy.study.response import Observations
from fwpolicy.study.study import Study

_CHEAPER = 3  # A column adds less variance here than it does to balanced weights.


def estimate_error_products(
    study: Study, seen: Observations, fold: np.ndarray, means: Float[np.ndarray, "folds rows arms"]
) -> Float[np.ndarray, "rows treated_arms"]:
    """`means[j, i]` never saw fold j nor row i's own, and their mean over j is `seen.means`."""
    carried, values = seen.received * seen.inverse_propensity, np.nan_to_num(seen.values)[:, None]
    weighted = carried * seen.weights[:, None]
    bare = carried * (values - (weighted * values).sum(axis=0) / weighted.sum(axis=0).clip(1e-300))
    targets = (Targets(each[:, :1], each[:, 1:]) for each in (bare, carried * seen.residuals))
    smallest = (seen.received.T @ (seen.weights > 0).astype(float)).min()
    basis = find_basis(
        study, next(targets), next(targets), _CHEAPER * smallest, labels=False
    ).columns

    folds = len(means)
    members = [np.flatnonzero(fold == j) for j in range(folds)]
    parts = [basis[rows].astype(np.float64) for rows in members]
    pooled = gram(basis, seen.weights / seen.weights.sum())
    inverse = np.linalg.inv(pooled + 1e-3 * np.eye(len(pooled)))
    products = np.zeros((len(fold), carried.shape[1] - 1))
    for k, j in permutations(range(folds), 2):
        own, other = members[k], members[j]
        moments = parts[j].T @ (weighted[other] * (values[other] - means[k, other]))[:, 1:]
        treated_error = parts[k] @ (inverse @ moments) / max(seen.weights[fold != k].sum(), 1e-300)
        products[own] += (carried[own] * (values[own] - means[j, own]))[:, :1] * treated_error
    # That is for one model at a time. Averaging them removes the part that they do not share.
    apart = means - seen.means
    shared_noise = (apart[..., :1] * apart[..., 1:]).sum(axis=0) / (folds - 1)
    return products - shared_noise * (seen.propensity[:, :1] > 0) * (seen.propensity[:, 1:] > 0)
