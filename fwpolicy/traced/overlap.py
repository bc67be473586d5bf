"""Hold propensities against the arms' counts, in groups that one or two conditions set.

A smooth model gives some chance to an arm that a contraindication rules out, and a wrong known
propensity would bias every score unseen.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import rel_entr, xlogy
from jaxtyping import Array, Bool, Float

from fwpolicy.runtime.arrays import divide
from fwpolicy.study.calibration import CHANCE, ROUNDING

_MOST_CONDITIONS, _MOST_CUTS = 160, 7
_FINE = np.linspace(0, 1, 257)
_MOST_SUBGROUPS = 6
_ALL_BUT_ABSENT = 0.1

Rows = Float[Array, " rows"]
ByArm = Float[Array, "rows 2"]


class _Search(NamedTuple):
    found: Array
    going: Bool[Array, ""]
    left: Rows
    """1 for the rows that are in no subgroup yet."""
    propensity: ByArm


def recalibrate(
    features: Float[Array, "rows columns"], treatment: Rows, weights: Rows, chance: Rows
) -> ByArm:
    """Both arms' chances, rescaled to the counts in subgroups where an arm is all but absent."""
    inputs = jnp.column_stack([features, chance])
    cuts = np.clip(_MOST_CONDITIONS // inputs.shape[1], 1, _MOST_CUTS)
    grid = np.arange(1, cuts + 1) / (cuts + 1)
    # The first condition holds for everyone, and the opposite ones come last.
    column = np.append(0, np.repeat(np.arange(inputs.shape[1]), cuts))
    cut = np.append(2, np.tile(grid, inputs.shape[1]))
    below = (inputs[:, column] <= cut).astype(chance.dtype)
    needed = 2 * np.log(2 * len(cut))
    counted, received = weights > 0, jnp.column_stack([1 - treatment, treatment])

    def rescaled(propensity: ByArm, rows: Array) -> ByArm:
        ratio = divide((rows * weights) @ received, (rows * weights) @ propensity, 1)
        return jnp.where(rows[:, None] > 0, propensity * ratio, propensity)

    def search(now: _Search) -> _Search:
        present = received * (now.left * counted)[:, None]
        totals = present.sum(axis=0)
        tables = jax.vmap(_pair_counts, (None, 1), -1)(below, present)
        best = jnp.unravel_index(_evidence(tables, totals).argmax(), tables.shape[:2])
        opposite, which = jnp.divmod(jnp.stack(best), len(cut))
        values, limits = inputs[:, jnp.asarray(column)[which]], jnp.asarray(cut)[which]
        met = ((values <= limits) != opposite).T

        def move(turn: Array, met: Array) -> Array:
            """One threshold to its best place, so that no sliver of the subgroup is left out."""
            side = turn % 2
            options = ((values[:, side] <= _FINE[:, None]) != opposite[side]) & met[1 - side]
            place = _evidence(options @ present, totals).argmax()
            return met.at[side].set(
                (values[:, side] <= jnp.asarray(_FINE)[place]) != opposite[side]
            )

        subgroup = jax.lax.fori_loop(0, 3, move, met).all(axis=0) * now.left
        clear = _evidence(subgroup @ present, totals) > needed
        subgroup *= clear
        return _Search(
            now.found + 1, clear, now.left - subgroup, rescaled(now.propensity, subgroup)
        )

    both = jnp.column_stack([1 - chance, chance]).clip(1e-6)
    start = _Search(jnp.zeros((), int), jnp.array(True), jnp.ones_like(chance), both)
    end = jax.lax.while_loop(lambda now: now.going & (now.found < _MOST_SUBGROUPS), search, start)
    propensity = rescaled(end.propensity, end.left)
    return propensity / jnp.maximum(propensity.sum(axis=1, keepdims=True), 1)


def _pair_counts(below: Float[Array, "rows conditions"], counted: Rows) -> Array:
    both = (below.T * counted) @ below
    each = jnp.diag(both)
    only = each[:, None] - both
    return jnp.block([[both, only], [only.T, counted.sum() - each - only]])


def _evidence(counts: Float[Array, "*groups 2"], totals: Float[Array, " 2"]) -> Array:
    """The log likelihood ratio for an arm's share being far lower in a group than elsewhere."""

    def fit(own: Array) -> Array:
        size = own.sum(axis=-1)
        return xlogy(own, own).sum(axis=-1) - xlogy(size, size)

    rest = totals - counts
    sizes = counts.sum(axis=-1, keepdims=True), rest.sum(axis=-1, keepdims=True)
    absent = (counts * sizes[1] < _ALL_BUT_ABSENT * rest * sizes[0]).any(axis=-1)
    return jnp.where(absent, fit(counts) + fit(rest) - fit(totals), 0)


def is_contradicted(
    features: Float[Array, "rows columns"], treatment: Rows, weights: Rows, chance: Rows
) -> Bool[Array, ""]:
    """Whether, by Chernoff's bound, the arms in some tail of a column belie the known `chance`."""
    inputs = jnp.column_stack([features, chance])
    below = (inputs[..., None] <= np.linspace(0.1, 1, 10)).reshape(len(inputs), -1)
    parts = weights * jnp.stack([jnp.ones_like(chance), treatment, chance, weights])
    size, given, wanted, squares = parts @ jnp.hstack([below, ~below])
    seen, expected = (divide(part, size, 0).clip(0, 1) for part in (given, wanted))
    loss = size * (rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected))
    # Sampling may follow the arm, so a group may have missed its heavy rows.
    heavy = jnp.maximum(
        *((arm @ weights**2) / (arm @ weights) for arm in (treatment, 1 - treatment))
    )
    unit = jnp.maximum(divide(squares, size, 0), heavy)
    large = abs(seen - expected) > ROUNDING * jnp.minimum(expected, 1 - expected) + 1e-5
    return (large & (loss > np.log(len(size) / CHANCE) * unit)).any()
