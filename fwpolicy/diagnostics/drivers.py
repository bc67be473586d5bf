"""Which covariates a rule's choices depend on."""

import numpy as np
from jaxtyping import Float

from fwpolicy.policies.policy import Policy

_MOST_COLUMNS = 24
_FEWEST_ROWS = 100


def with_control(chances: Float[np.ndarray, "rows treated_arms"]) -> Float[np.ndarray, "rows arms"]:
    return np.column_stack([(1 - chances.sum(axis=1)).clip(0), chances])


def find_drivers(
    policy: Policy,
    features: Float[np.ndarray, "rows features"],
    chances: Float[np.ndarray, "rows arms"],
    weights: Float[np.ndarray, " rows"],
) -> dict[str, float]:
    """The share of people whose arm changes when one covariate is taken from someone else.

    Rows come in a random order, so a neighbour is a random donor. All the covariates together cost
    about as much as applying the rule once more.
    """
    sources = policy.encoder.sources
    columns = _candidates(features, chances, sources)
    rows = min(len(features), max(_FEWEST_ROWS, len(features) // len(columns)))
    own = features[:rows]
    donated = np.roll(own, 1, axis=0)
    swapped = np.concatenate([np.where(sources == column, donated, own) for column in columns])
    after = with_control(policy.rule.chances(swapped)).reshape(len(columns), rows, -1)
    changed = np.average(np.abs(after - chances[:rows]).sum(axis=2) / 2, 1, weights[:rows])
    order = np.argsort(-changed, kind="stable")
    return {policy.columns[columns[i]]: float(changed[i]) for i in order if changed[i] > 1e-6}


def _candidates(features: np.ndarray, chances: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Of many covariates, those most associated with the choice, in a line or in a curve."""
    columns = np.unique(sources)
    if len(columns) <= _MOST_COLUMNS:
        return columns
    centred, choice = features - features.mean(axis=0), chances - chances.mean(axis=0)
    association = sum(
        np.square(term.T @ choice).sum(axis=1) / (term.var(axis=0) + 1e-6)
        for term in (centred, centred**2)
    )
    return columns[np.argsort(-np.bincount(sources, association)[columns])[:_MOST_COLUMNS]]
