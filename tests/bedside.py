"""A small registry with birth dates and ID numbers, fitted once with each kind of rule."""

from functools import cache

import numpy as np
import pandas as pd

import fwpolicy as fw

RULES = ["soft", "sharp", "smooth", "tree", "paper"]
READ = ["born", "age", "marker", "site"]


def registry(seed=0, rows=1000):
    """Treatment helps those born before 1965, and helps more from the age of 50."""
    rng = np.random.default_rng(seed)
    born = pd.Timestamp("1935-01-01") + pd.to_timedelta(rng.choice(22_000, rows), unit="D")
    X = pd.DataFrame(
        {
            "born": born,
            "age": rng.integers(18, 91, rows).astype(float),
            "marker": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "site": rng.choice(["north", "south", "east"], rows),
            "number": rng.choice(9_000_000, rows, replace=False) + 1_000_000,
        }
    )
    arm = rng.integers(2, size=rows)
    effect = np.where(X.born < "1965", 0.3, -0.3) + np.where(X.age >= 50, 0.3, -0.05)
    outcome = rng.binomial(1, 0.37 + arm * effect)
    adverse = rng.binomial(1, 0.02 + 0.03 * arm)
    return X, {"treatment": arm, "outcome": outcome, "adverse": adverse}


@cache
def fitted(rule):
    X, roles = registry()
    if rule == "tree":
        return fitted("sharp").simplify(2)
    if rule == "paper":
        del roles["adverse"]
        return fw.fit_no_harm(X, **roles, max_harm=0.3, method="paper", policy_columns=READ)
    # Only a limit near its own margin makes the default rule soft.
    limit = 0.015 if rule == "soft" else 0.1
    return fw.fit(X, **roles, max_harm=limit, rule=rule, policy_columns=READ)
