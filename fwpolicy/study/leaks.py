"""Find a response among the covariates. It explains itself, and treatment then looks harmless."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from fwpolicy.study.encoding import Category, Encoder

_EXPLAINED = 0.996
_FEW_LEVELS = 12
_SCREENED = 2_500
_LOG_ODDS = 14  # against a match by chance, which a rare event could otherwise give


def check_leak(
    name: str, values: np.ndarray, encoder: Encoder, covariates: np.ndarray, clustered: bool
) -> None:
    rows = np.flatnonzero(~np.isnan(values))
    codes = np.unique(values[rows], return_inverse=True)[1]
    counts = np.bincount(codes)
    ranks = (counts.cumsum() - counts / 2)[codes]
    # A cluster's label may rightly fix a response that is recorded once for each cluster.
    levels = _FEW_LEVELS if clustered else max(_FEW_LEVELS, len(counts))
    usual = codes == counts.argmax()
    sample = np.concatenate([_spread(np.flatnonzero(part)) for part in (usual, ~usual)])
    for column, given in zip(encoder.columns, covariates.T, strict=True):
        category = isinstance(column, Category)
        if all(
            _copies(given[rows[part]], codes[part], ranks[part], category, levels)
            for part in (sample, slice(None))
        ):
            raise ValueError(
                f"Column {column.name!r} of X is a copy of {name}, or gives it away. "
                "X may hold only what was known before treatment."
            )


def _spread(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(len(rows), _SCREENED), replace=False)


def _copies(
    given: np.ndarray, codes: np.ndarray, ranks: np.ndarray, category: bool, most_levels: int
) -> bool:
    """Whether the column gives the response away where it has a value, or by having one."""
    known = given >= 0 if category else ~np.isnan(given)
    if not known.all() and _explains(known.astype(int), codes, ranks):
        return True
    given, codes, ranks = given[known], codes[known], ranks[known]
    if _surprise(codes) < _LOG_ODDS:
        return False
    level, labels = pd.factorize(given)
    if len(labels) <= min(most_levels if category else _FEW_LEVELS, len(level) / 5):
        return _explains(level, codes, ranks)
    if category:
        return _explains((level == np.bincount(level).argmax()).astype(int), codes, ranks)
    lowest, highest = codes == codes.min(), codes == codes.max()
    if (lowest | highest).all():
        low, high = given[lowest], given[highest]
        return bool(low.max() < high.min() or high.max() < low.min())
    return bool(
        len(labels) > 1 and np.corrcoef(pd.Series(given).rank(), ranks)[0, 1] ** 2 > _EXPLAINED
    )


def _explains(level: np.ndarray, codes: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether the levels' means leave next to none of the variance."""
    centred = ranks - ranks.mean()
    between = (np.bincount(level, centred) ** 2 / np.bincount(level).clip(1)).sum()
    explained = between > _EXPLAINED * (centred @ centred)
    return bool(explained and _surprise(codes) > _LOG_ODDS + level.max())


def _surprise(codes: np.ndarray) -> float:
    """The log of the number of orders that these responses could have come in."""
    return float(gammaln(len(codes) + 1) - gammaln(np.bincount(codes) + 1).sum())
