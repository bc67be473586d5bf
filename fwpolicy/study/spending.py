"""Find a cost that records what was spent, and so makes treating the controls look free."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr

from fwpolicy.study.calibration import Allocation
from fwpolicy.study.study import Study

_CHANCE = 1e-6
_RARER = 10
_EXPLAINED = 0.8
_TREE_ROWS = 20_000


def check_cost(cost: np.ndarray, study: Study) -> None:
    """What an arm would cost is known beforehand, so it follows the arm received only through X."""
    if np.ptp(cost) and (_contradicts_propensity(cost, study) or _marks_an_arm(cost, study)):
        means = np.bincount(study.arm, cost) / np.bincount(study.arm)
        listed = ", ".join(
            f"{mean:.3g} in {arm!r}" for arm, mean in zip(study.arms, means, strict=True)
        )
        raise ValueError(
            f"cost follows the arm that each row received (its mean is {listed}), as what was "
            "spent would. Give what the treatment would cost for every row, treated or not: a "
            "number, or a column known before treatment."
        )


def _contradicts_propensity(cost: np.ndarray, study: Study) -> bool:
    if study.propensity is None:
        return False
    allocation = Allocation(study.arm, study.propensity, study.weights, study.clusters)
    return allocation.contradiction({"cost": cost}) is not None


def _marks_an_arm(cost: np.ndarray, study: Study) -> bool:
    """Whether one arm all but lacks some costs of the others, and the covariates do not say why."""
    rows = np.arange(study.rows)
    if study.clusters is not None:
        rows = np.flatnonzero(
            ~pd.MultiIndex.from_arrays([study.clusters, study.arm, cost]).duplicated()
        )
    for arm in range(len(study.arms)):
        own = study.arm[rows] == arm
        for foreign in _foreign(cost, cost[rows[own]]):
            inside, outside = foreign[rows[own]], foreign[rows[~own]]
            if (
                _RARER * inside.mean() < outside.mean()
                and bdtr(int(inside.sum()), int(foreign[rows].sum()), own.mean()) < _CHANCE
                and not _follows_covariates(foreign, study.features)
            ):
                return True
    return False


def _foreign(cost: np.ndarray, own: np.ndarray) -> Iterator[np.ndarray]:
    """Costs unlike an arm's `own`."""
    low, middle, high = np.quantile(own, [0.05, 0.5, 0.95], method="nearest")
    yield from (cost != middle, cost < low, cost > high)


def _follows_covariates(marked: np.ndarray, features: np.ndarray) -> bool:
    # scikit-learn is slow to load, and few studies get this far.
    from sklearn.tree import DecisionTreeRegressor

    rows = np.random.default_rng(0).permutation(len(marked))[:_TREE_ROWS]
    train, test = np.array_split(rows, 2)
    tree = DecisionTreeRegressor(max_depth=8, min_samples_leaf=3, random_state=0)
    tree.fit(features[train], marked[train])
    return bool(tree.score(features[test], marked[test].astype(float)) > _EXPLAINED)
