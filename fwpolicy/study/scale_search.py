"""Find the covariates whose own scale differs from their ranks."""

import numpy as np

from fwpolicy.study.disclosure import RANK_STEPS
from fwpolicy.study.encoding import Encoder, Number
from fwpolicy.study.scales import NO_SCALES, Scales

_SAMPLE = 20_000
_ALIKE = 0.995


def find_scales(encoder: Encoder, features: np.ndarray) -> Scales:
    """The scales of the numbers whose raw values are not all but linear in their ranks."""
    sample, grid = features[:: 1 + len(features) // _SAMPLE], np.linspace(0, 1, RANK_STEPS + 1)
    starts = np.searchsorted(encoder.sources, np.arange(len(encoder.columns)))
    found = {}
    for feature, column in zip(starts, encoder.columns, strict=True):
        if not isinstance(column, Number) or len(column.knots) < 3:
            continue
        table = np.interp(grid, column.ranks, column.knots / np.abs(column.knots).max())
        raw = np.interp(sample[:, feature], grid, table)
        if raw.std() > 1e-12 and np.corrcoef(raw, sample[:, feature])[0, 1] < _ALIKE:
            found[feature] = (table - raw.mean()) / raw.std()
    return Scales(np.array(list(found)), np.stack(list(found.values()))) if found else NO_SCALES
