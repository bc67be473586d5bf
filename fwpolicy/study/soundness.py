"""Find covariates that would make the certificate false without any other sign."""

import numpy as np

from fwpolicy.study.encoding import Encoder
from fwpolicy.study.table import as_levels

MANY_LEVELS = 10
_SMALL_LEVEL, _MOST_LACKING = 30, 0.1


def check_pooled_levels(name: str, codes: np.ndarray, arm: np.ndarray, pooled: np.ndarray) -> None:
    """Rare levels are not adjusted for, so rows that share one must not tend to share an arm."""
    codes = codes[pooled] + 1
    if _share_arms(codes, arm[pooled], standard_errors=4):
        raise ValueError(
            f"Column {name!r} of X has {len(np.unique(codes)):,} levels too rare to adjust "
            f"for, in {pooled.mean():.0%} of the rows, and they predict the treatment. Group "
            "them into larger levels, pass known propensity=, or, if they cannot confound, "
            "leave the column out."
        )


def doubt_small_levels(
    encoder: Encoder, columns: list[object], arm: np.ndarray, clusters: np.ndarray | None
) -> str | None:
    """A caveat, if a category predicts the treatment and its small levels often lack an arm.

    Nothing shows what that arm does there, and such a level is too small to be found as a gap.
    """
    for i in np.flatnonzero(np.bincount(encoder.sources) >= MANY_LEVELS):
        codes, labels = as_levels(columns[i])
        counts = np.zeros((len(labels) + 1, arm.max() + 1))
        np.add.at(counts, (codes + 1, arm), 1)
        sizes = counts.sum(axis=1)
        lacking = ((sizes * (sizes < _SMALL_LEVEL)) @ (counts == 0)).max() / len(arm)
        if lacking <= _MOST_LACKING:
            continue
        rows = np.arange(len(arm))
        if clusters is not None and clusters.max() >= 2 * len(labels):
            rows = np.unique(clusters, return_index=True)[1]  # A cluster's rows may share an arm.
        if _share_arms(codes[rows] + 1, arm[rows], standard_errors=2.5):
            return (
                f"Column {encoder.names[i]!r} predicts the treatment, and {lacking:.0%} of rows "
                "are in small levels of it that lack an arm, so the bounds can be wrong. Group "
                "levels that are alike, or pass known propensity=."
            )
    return None


def _share_arms(codes: np.ndarray, arm: np.ndarray, standard_errors: float) -> bool:
    """Whether rows of one level have the same arm more often than chance would make them."""
    sizes = np.bincount(codes)
    for each in np.unique(arm):
        centred = (arm == each) - np.mean(arm == each)
        agreement = (np.bincount(codes, centred) ** 2).sum() - centred @ centred
        spread = np.sqrt(2 * sizes @ (sizes - 1)) * centred.var()
        if agreement > standard_errors * spread + 5:
            return True
    return False
