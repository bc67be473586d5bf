"""How comparable the arms are, by the propensities that weight the scores."""

import numpy as np
from jaxtyping import Float, Int

from fwpolicy.study.disclosure import SMALLEST_GROUP, is_small
from fwpolicy.study.encoding import Encoder

_BINS = 25
_MOST_COLUMNS = 15


def count_overlap(
    propensity: Float[np.ndarray, "rows arms"], arm: Int[np.ndarray, " rows"]
) -> Int[np.ndarray, "arms 2 bins"]:
    """Histograms of each arm's chance, among those who received it and those who did not."""
    arms = np.arange(propensity.shape[1])
    bins = (propensity * _BINS).astype(int).clip(0, _BINS - 1)
    cells = (2 * arms + (arm[:, None] != arms)) * _BINS + bins
    counts = np.bincount(cells.ravel(), minlength=len(arms) * 2 * _BINS).reshape(-1, 2, _BINS)
    shown = np.where(is_small(counts), 0, counts)
    # Subtraction from an arm's size must not give a small count either.
    hidden = (counts - shown).sum(axis=2, keepdims=True)
    largest = np.arange(_BINS) == shown.argmax(axis=2, keepdims=True)
    return np.asarray(shown + largest * hidden * is_small(hidden))


def count_effective_rows(loading: Float[np.ndarray, "rows arms"]) -> tuple[float, ...]:
    """Kish's effective size of each arm under its inverse-chance weights.

    It is rounded, since with equal weights it would tell how many lack the outcome.
    """
    squares = np.square(loading).sum(axis=0)
    sizes = loading.sum(axis=0) ** 2 / np.where(squares > 0, squares, 1)
    return tuple(((sizes / SMALLEST_GROUP).round() * SMALLEST_GROUP).tolist())


def measure_balance(
    encoder: Encoder,
    features: Float[np.ndarray, "rows features"],
    before: Float[np.ndarray, "rows arms"],
    after: Float[np.ndarray, "rows arms"],
) -> dict[str, tuple[float, ...]]:
    """The least balanced covariates' standardised mean differences, under two sets of weights."""
    spread = features.std(axis=0).clip(1e-6)
    differences = np.zeros((len(encoder.names), 2))
    for i, loading in enumerate((before, after)):
        means = (loading / loading.sum(axis=0).clip(1e-12)).T @ features
        np.maximum.at(
            differences[:, i], encoder.sources, np.abs(means - means[0]).max(axis=0) / spread
        )
    worst = np.argsort(-differences.max(axis=1), kind="stable")[:_MOST_COLUMNS]
    return {encoder.names[i]: tuple(differences[i].tolist()) for i in worst}
