"""How strong each recorded covariate would be as a hidden confounder."""

import numpy as np
from jaxtyping import Float
from scipy.special import logit

from fwpolicy.study.study import Study

_MOST_ROWS, _MOST_FEATURES, _MOST_NAMED = 5_000, 150, 5
_MOST_PEOPLE = 0.95
_RIDGE = 1e-6
_NOTICEABLE = 1.1


def measure_strengths(
    study: Study, propensity: Float[np.ndarray, "rows arms"], rows: np.ndarray
) -> dict[str, float]:
    """The odds ratio that covers what a covariate does to 95% of people, given all the others.

    The fitted log odds are approximated by a sum of cubics, so that leaving a covariate out needs
    no new model. Rows must be in random order. The strongest come first.
    """
    rows = rows[(propensity[rows] > 0).all(axis=1)][:_MOST_ROWS]
    if len(rows) < 2:
        return {}
    odds = logit(propensity[rows].clip(None, 1 - 1e-6))
    centred = study.features[rows] - study.features[rows].mean(axis=0, dtype=np.float64)
    odds -= odds.mean(axis=0)
    association = abs(centred.T @ odds).max(axis=1) / (centred.std(axis=0) + 1e-9)
    kept = np.argsort(-association)[: min(_MOST_FEATURES, max(len(rows) // 10, 1))]
    curved = kept[(study.features[rows][:, kept] % 1 > 0).mean(axis=0) > 0.5]
    terms = np.hstack([centred[:, kept], centred[:, curved] ** 2, centred[:, curved] ** 3])
    terms = (terms - terms.mean(axis=0)) / (terms.std(axis=0) + 1e-9)
    sources = study.encoder.sources[np.concatenate([kept, curved, curved])]

    inverse = np.linalg.inv(terms.T @ terms + _RIDGE * len(rows) * np.eye(len(sources)))
    slopes, unexplained = inverse @ (terms.T @ odds), terms @ inverse
    strengths = {}
    for source in np.unique(sources):
        own = sources == source
        moved = unexplained[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])
        largest = np.quantile(abs(moved), _MOST_PEOPLE, axis=0).max()
        strengths[study.encoder.names[source]] = round(float(np.exp(largest)), 2)
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:_MOST_NAMED]
    return {name: strengths[name] for name in strongest if strengths[name] >= _NOTICEABLE}
