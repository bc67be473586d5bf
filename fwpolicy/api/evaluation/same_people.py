"""Tell a fit's own rows from a fresh cohort's, where both are at hand."""

import numpy as np
import pandas as pd

from fwpolicy.study.fingerprint import Keys

_STANDARD_ERRORS = 5
_FEWEST_SINGLES = 40
_LOG_ODDS = 25


def shares_people(old: Keys, new: Keys, other_arm: Keys) -> bool:
    """Whether more rows recur than look-alikes explain.

    `other_arm` has the new rows' keys had they received another arm. Covariates that recur under
    that arm too are a design used again, not the same people.
    """
    before, now = pd.Series(old).value_counts(), pd.Series(new).value_counts()
    singles = before.index[before == 1]
    own, other = (
        counts.index[counts == 1].isin(singles).sum()
        for counts in (now, pd.Series(other_arm).value_counts())
    )
    # The fingerprint's bound on the look-alikes in two independent samples.
    lookalikes = 2 * (np.sqrt((before == 2).sum()) + 1) * (np.sqrt((now == 2).sum()) + 1)
    by_chance = lookalikes + other
    return bool(own > by_chance + _STANDARD_ERRORS * np.sqrt(by_chance + other))


def is_subgroup(old: Keys, new: Keys) -> bool:
    """Whether the new rows fit inside the old as no fresh cohort would, even where most tie."""
    now = pd.Series(new).value_counts()
    before = pd.Series(old).value_counts().reindex(now.index, fill_value=0)
    if (now > before).any():
        return False
    # A fresh cohort repeats a count of c with a chance of at most about 1 / √(2πc).
    surprise = np.log(2 * np.pi * now[now > 1]).sum() / 2
    repeats_counts = now.equals(before) and surprise > _LOG_ODDS and now.nunique() > 3
    return bool(repeats_counts or (before == 1).sum() >= _FEWEST_SINGLES)
