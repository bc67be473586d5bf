"""Correct the contrasts at every point of the smooth rule's grid, by alternating targeting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from fwpolicy.correction import target
from fwpolicy.frank_wolfe import Solution, link
from fwpolicy.frank_wolfe.family import atom_values
from fwpolicy.frank_wolfe.rows import matmul
from fwpolicy.nuisance.cross_fit import Nuisances
from fwpolicy.nuisance.scoring import observe
from fwpolicy.policies.padding import pad
from fwpolicy.problem.criteria import Criterion
from fwpolicy.study.study import OUTCOME, Study


class Seen(NamedTuple):
    """What one fold sees of the benefit's response and of the harm's, along the first axis."""

    values: Float[np.ndarray, "2 rows"]
    means: Float[np.ndarray, "2 rows 2"]
    inverse_propensity: Float[np.ndarray, "2 rows"]
    directions: Float[np.ndarray, "2 rows 2"]
    """Each contrast's derivative in each arm's mean, or 0 where that arm has no support."""
    treated: np.ndarray
    bounded: np.ndarray


@dataclass(frozen=True)
class Targeting:
    """The responses at the `rows` that the folds learn from."""

    study: Study
    nuisances: Nuisances
    criteria: Mapping[str, Criterion]
    rows: np.ndarray

    def for_fold(self, fold: int, units: Float[np.ndarray, " 2"]) -> Seen:
        """In the given units, and with the fold's own responses hidden."""
        used = self.nuisances.fold[self.rows] != fold
        parts = []
        for criterion, unit in zip([*self.criteria.values(), Criterion(None)], units, strict=False):
            # A known cost, or no limit, has nothing to correct: it is given no direction to move.
            name, modelled = criterion.response or OUTCOME, criterion.response is not None
            seen = observe(self.study, self.nuisances, name, self.nuisances.means[name][fold])
            values, means = np.where(used, seen.values[self.rows], np.nan), seen.means[self.rows]
            origin = 0.0 if seen.bounded else np.nanmean(values)
            inverse = (seen.received * seen.inverse_propensity).sum(axis=1)[self.rows] * used
            direction = np.hstack(criterion.linearise(means[:, :1], means[:, 1:])[1:])
            direction = direction * (seen.propensity[self.rows] > 0) * modelled
            scaled = np.nan_to_num((values - origin) / unit), (means - origin) / unit
            parts.append((*scaled, inverse, direction, seen.bounded))
        values, means, inverse, direction, bounded = map(np.stack, zip(*parts, strict=True))
        treated = pad(self.study.arm[self.rows] == 1, 0)
        return Seen(
            pad(values, 1), pad(means, 1), pad(inverse, 1), pad(direction, 1), treated, bounded[0]
        )


@partial(jax.jit, static_argnums=0)
def target_grid(
    solve_lanes: Callable[..., Solution],
    grid: tuple[jax.Array, jax.Array, jax.Array, jax.Array],
    plain: Float[jax.Array, "2 1 rows"],
    seen: Seen,
) -> Float[jax.Array, "2 lanes rows"]:
    """Each lane's benefit and harm. `grid` is the design, the weights, and the lanes' λ and β."""
    design, weights, _, betas = grid

    def contrasts(*means: jax.Array) -> tuple[jax.Array, jax.Array]:
        # Adding to the plain contrasts keeps the worst case that they charge unsupported rows.
        moved = plain[:, 0] + jnp.sum(seen.directions * (jnp.stack(means) - seen.means), axis=-1)
        return moved[0], moved[1]

    def minimise_together(benefit: jax.Array, harm: jax.Array) -> jax.Array:
        # `target` works on one lane. Gathering them lets all share one search for atoms.
        every = jax.lax.all_gather(jnp.stack([benefit, harm]), "lanes", axis=1)
        solved = solve_lanes(every, *grid)
        own = solved.coefficients[jax.lax.axis_index("lanes")]
        return matmul(own, atom_values(solved.thetas, design.T))

    def one(beta: jax.Array) -> jax.Array:
        targeted = target(
            minimise_together,
            partial(link, beta=beta),
            treated=seen.treated,
            outcome=seen.values[0],
            adverse=seen.values[1],
            outcome_means=seen.means[0],
            adverse_means=seen.means[1],
            inverse_chance=seen.inverse_propensity,
            weights=weights,
            bounded=seen.bounded,
            directions=(seen.directions[0], seen.directions[1]),
            contrasts=contrasts,
        )
        return jnp.stack([targeted.benefit, targeted.harm])

    return jax.vmap(one, out_axes=1, axis_name="lanes")(betas)
