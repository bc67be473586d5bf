"""Walk a path of policies from the safest on, and stop before the first that a bound rejects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.inference.measure import Measures, Policies, measure
from fwpolicy.inference.scores import Scores
from fwpolicy.runtime.arrays import namespace, needed, surely

_REFINEMENTS = 15


@dataclass(frozen=True)
class Walk:
    """Policies 0 to `last` are certified. `fails` says, by limit, whether the next one fails it."""

    positions: Float[np.ndarray, " policies"]
    measures: Measures
    last: Any
    fails: dict[str, Bool[np.ndarray, ""]]

    @property
    def stopped_by(self) -> tuple[str, ...]:
        return tuple(name for name, fails in self.fails.items() if fails)

    def choose(self, promises_gain: Callable[[float], Any]) -> Any:
        """The last policy that is certified, or the first if the models expect no gain from it."""
        return self.last * promises_gain(self.positions[self.last])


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
    xp, measures = namespace(positions), measure(scores, path(positions), confidence)
    coarse, final = _stop(positions, measures, maxima), len(positions) - 1
    if surely(coarse.last == final):
        return coarse
    ends = positions[coarse.last], positions[xp.minimum(coarse.last + 1, final)]
    between = xp.linspace(*ends, _REFINEMENTS + 2)[1:-1]
    finer = measure(scores, path(between), confidence).table
    # A path with few distinct policies repeats them between its positions.
    before = xp.concatenate([measures.table[coarse.last][None], finer[:-1]])
    new = needed(~xp.isclose(finer, before, 1e-12, 0).all(axis=(1, 2)))
    places = xp.append(xp.arange(final + 1), xp.full(len(between[new]), coarse.last))
    order = xp.argsort(places, stable=True)
    table = xp.concatenate([measures.table, finer[new]])[order]
    return _stop(xp.append(positions, between[new])[order], Measures(scores.names, table), maxima)


def _stop(positions: np.ndarray, measures: Measures, maxima: Mapping[str, float]) -> Walk:
    xp = namespace(measures.table)
    # Written so that a bound of NaN fails. The entry after the last policy ends every walk.
    passes = {n: xp.append(measures.column(n)[1:, 2] <= most, True) for n, most in maxima.items()}
    goes_on = xp.stack([np.arange(len(positions)) < len(positions) - 1, *passes.values()])
    last = goes_on.all(axis=0).argmin()
    return Walk(positions, measures, last, {name: ~own[last] for name, own in passes.items()})
