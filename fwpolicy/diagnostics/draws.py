"""Who is always treated, who never, and whose arm is drawn by lot."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from fwpolicy.diagnostics.groups import Grouping, shown_groups
from fwpolicy.diagnostics.records import Draws
from fwpolicy.study.disclosure import SMALLEST_GROUP, rounded_shares

_ROUNDING = 1e-9
_ALIKE = 0.005


def is_alike(chances: Float[np.ndarray, "rows arms"]) -> bool:
    """Whether everyone has the same chances, to half of one per cent."""
    return bool(np.ptp(chances, axis=0).max() < _ALIKE)


def count_draws(
    chances: Float[np.ndarray, "rows arms"],
    weights: Float[np.ndarray, " rows"],
    groupings: Mapping[str, Grouping],
) -> Draws:
    drawn = chances.max(axis=1) < 1 - _ROUNDING
    fate = np.where(drawn, 1, 2 * (chances.argmax(axis=1) > 0))

    def shares(rows: np.ndarray | slice) -> tuple[float, ...]:
        mass, people = (np.bincount(fate[rows], each, 3) for each in (weights[rows], None))
        return tuple(rounded_shares(mass / mass.sum(), people).tolist())

    never, by_lot, always = shares(slice(None))
    return Draws(
        never=never,
        drawn=by_lot,
        always=always,
        alike=is_alike(chances),
        chances=_spread(1 - chances[drawn, 0], weights[drawn]),
        groups={
            column: {names[i]: shares(group == i) for i in shown_groups(group)}
            for column, (names, group) in groupings.items()
        },
    )


def _spread(chances: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The ends are means of five people, so that neither is anyone's own chance."""
    if len(chances) < SMALLEST_GROUP:
        return ()
    rising = np.sort(chances)
    low, high = rising[:SMALLEST_GROUP].mean(), rising[-SMALLEST_GROUP:].mean()
    return float(low), float(np.clip(np.average(chances, weights=weights), low, high)), float(high)
