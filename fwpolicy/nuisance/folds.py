"""Assign rows to folds."""

from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Int

from fwpolicy.study import checks
from fwpolicy.study.study import Study

_FEWEST, _MOST = 3, 10


def assign_folds(study: Study, folds: Any, rng: np.random.Generator) -> Int[np.ndarray, " rows"]:
    """Deal the rows into `folds` folds, or check the user's own label for each row."""
    if np.ndim(folds) == 0:
        _check_count(folds)
        fold = deal(study, int(folds), rng)
    else:
        values = checks.one_per_row(folds, "folds", study.rows)
        checks.check_complete(values, "folds")
        fold = pd.factorize(values, sort=True)[0]
        _check_count(fold.max() + 1)
        if study.clusters is not None and _splits(study.clusters, fold):
            raise ValueError("folds must keep the rows of each cluster together.")
    for name, response in study.responses.items():
        counts = np.zeros((len(study.arms), fold.max() + 1), dtype=int)
        np.add.at(counts, (study.arm, fold), response.observed & (study.weights > 0))
        if ((counts > 0).sum(axis=1) < _FEWEST).any():
            raise ValueError(
                f"Each arm needs values of {name} in at least {_FEWEST} folds, but the counts by "
                f"fold are {dict(zip(study.arms, counts.tolist(), strict=True))}."
            )
    return fold


def _check_count(count: Any) -> None:
    if count not in range(_FEWEST, _MOST + 1):
        raise ValueError(f"folds must make {_FEWEST} to {_MOST} folds, not {count!r}.")


def _splits(clusters: np.ndarray, fold: np.ndarray) -> bool:
    return len(np.unique(clusters * _MOST + fold)) > clusters.max() + 1


def deal(study: Study, count: int, rng: np.random.Generator) -> Int[np.ndarray, " rows"]:
    """Sort by arm and event, at random within those, and deal in turn. Clusters go whole."""
    strata = [
        np.nan_to_num(r.values, nan=-1).round() for r in study.responses.values() if r.bounded
    ]
    strata.append(study.arm)
    unit = np.arange(study.rows)
    if study.clusters is not None:
        unit = study.clusters
        sizes = np.bincount(unit)
        strata = [sizes, (np.bincount(unit, study.arm) / sizes).round()]
    units = len(strata[0])
    fold = np.empty(units, dtype=int)
    fold[np.lexsort([rng.random(units), *strata])] = np.arange(units) % count
    return fold[unit]
