"""Walk a path of policies from the safest on, and stop before the first that a bound rejects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fwpolicy.inference.measure import Measures, Policies, measure
from fwpolicy.inference.scores import Scores

_REFINEMENTS = 15


@dataclass(frozen=True)
class Walk:
    """Policies 0 to `last` are certified. `stopped_by` names the limits that the next one fails."""

    positions: Float[np.ndarray, " policies"]
    measures: Measures
    last: int
    stopped_by: tuple[str, ...]


def walk(
    scores: Scores,
    path: Callable[[np.ndarray], Policies],
    positions: Float[np.ndarray, " policies"],
    maxima: Mapping[str, float],
    confidence: float,
) -> Walk:
    """Test the policies at rising `positions`, the first of which treats nobody.

    The order is fixed in advance, so a breach needs the first harmful policy to pass its test, and
    no multiplicity correction is needed. Nor is one across limits, as every bound must hold. The
    step in which the walk stops is walked again more finely.
    """
    measures = measure(scores, path(positions), confidence)
    coarse = _stop(positions, measures, maxima)
    if not coarse.stopped_by:
        return coarse
    after = coarse.last + 1
    between = np.linspace(positions[coarse.last], positions[after], _REFINEMENTS + 2)[1:-1]
    finer = measure(scores, path(between), confidence).table
    # A path with few distinct policies repeats them between its positions.
    new = ~np.isclose(finer, [measures.table[coarse.last], *finer[:-1]], 1e-12, 0).all(axis=(1, 2))
    table = np.insert(measures.table, after, finer[new], axis=0)
    return _stop(np.insert(positions, after, between[new]), Measures(scores.names, table), maxima)


def _stop(positions: np.ndarray, measures: Measures, maxima: Mapping[str, float]) -> Walk:
    # Written so that a bound of NaN fails.
    fails = {name: ~(measures.column(name)[:, 2] <= most) for name, most in maxima.items()}
    failing = np.flatnonzero(sum(fails.values(), np.zeros(len(positions)))[1:]) + 1
    if not len(failing):
        return Walk(positions, measures, len(positions) - 1, ())
    first = int(failing[0])
    return Walk(positions, measures, first - 1, tuple(name for name in fails if fails[name][first]))
