"""Refuse covariates that would make the certificate false without any other sign."""

import numpy as np
import pandas as pd

from fwpolicy.study.encoding import Encoder

_LEAK_ROWS = 50_000
_STANDARD_ERRORS = 4


def check_leak(name: str, values: np.ndarray, encoder: Encoder, features: np.ndarray) -> None:
    """A response among the covariates explains itself, and the treatment then looks harmless."""
    rows = np.flatnonzero(~np.isnan(values))[:_LEAK_ROWS]
    ranks = pd.Series(values[rows]).rank().to_numpy()
    ranks, centred = ranks - ranks.mean(), features[rows] - features[rows].mean(axis=0)
    spread = np.linalg.norm(ranks) * np.linalg.norm(centred, axis=0)
    copies = np.flatnonzero(np.abs(ranks @ centred) > 0.998 * spread + 1e-6)
    if len(copies):
        raise ValueError(
            f"Column {encoder.names[encoder.sources[copies[0]]]!r} of X is a copy of {name}. "
            "X may hold only what was known before treatment."
        )


def check_pooled_levels(name: str, codes: np.ndarray, arm: np.ndarray, pooled: np.ndarray) -> None:
    """Rare levels are not adjusted for, so rows that share one must not tend to share an arm."""
    codes, arm = codes[pooled] + 1, arm[pooled]
    sizes = np.bincount(codes)
    for each in np.unique(arm):
        centred = (arm == each) - np.mean(arm == each)
        agreement = (np.bincount(codes, centred) ** 2).sum() - centred @ centred
        spread = np.sqrt(2 * sizes @ (sizes - 1)) * centred.var()
        if agreement > _STANDARD_ERRORS * spread + 5:
            raise ValueError(
                f"Column {name!r} of X has {np.count_nonzero(sizes):,} levels too rare to adjust "
                f"for, in {pooled.mean():.0%} of the rows, and they predict the treatment. Group "
                "them into larger levels, pass known propensity=, or, if they cannot confound, "
                "leave the column out."
            )
