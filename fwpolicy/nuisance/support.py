"""Say where an arm's propensity is large enough to weight by."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.runtime.arrays import namespace

_RAREST = 0.015
_LEAST_OVERLAP = 0.02


def supported_part(
    propensity: Float[np.ndarray, "rows arms"], weights: np.ndarray, design_effect: float = 1.0
) -> Float[np.ndarray, "rows arms"]:
    """Set to 0 what is too small to weight by: under 1.5%, a fifth of the arm's share, and 1/√n.

    A gap that the counts cannot reveal holds a share of about 1/(n·propensity). At the last of
    those thresholds, that shrinks as the bound's margin does.
    """
    xp, effective = namespace(propensity), weights.sum() ** 2 / (weights**2).sum()
    rarest = xp.minimum(_RAREST, xp.sqrt(design_effect / effective))
    return xp.where(propensity < xp.minimum(rarest, propensity.mean(axis=0) / 5), 0.0, propensity)


def has_overlap(
    propensity: Float[np.ndarray, "rows arms"], counted: Bool[np.ndarray, " rows"]
) -> Any:
    """Whether enough of the rows that count could have received both control and another arm."""
    comparable = (propensity[:, 0] > 0) & (propensity[:, 1:] > 0).any(axis=1)
    return (comparable & counted).sum() >= _LEAST_OVERLAP * counted.sum()
