"""Alternate between minimising the Lagrangian and correcting it at the minimiser, as PLUCR does."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from fwpolicy.correction.evidence import DIFFERENCE, Direction, as_arrays, difference, ratio
from fwpolicy.correction.fluctuation import fluctuate
from fwpolicy.runtime.forks import needs_jax

Rows: TypeAlias = Float[Array, " n"]
Means: TypeAlias = Float[Array, "n 2"]


class Targeted(eqx.Module):
    """Contrasts corrected for one grid point, and the minimiser that they give."""

    benefit: Rows
    harm: Rows
    outcome_means: Means
    adverse_means: Means
    psi: Rows
    rounds: Int[Array, ""]
    """The number of corrections made."""
    converged: Bool[Array, ""]
    """Whether the last correction solved its equations and moved ψ by less than the tolerance."""


class _Round(NamedTuple):
    number: Int[Array, ""]
    columns: Float[Array, "2 n rounds"]  # every ψ so far, and every σ_β(ψ)
    means: Float[Array, "2 n 2"]
    psi: Rows
    converged: Bool[Array, ""]


def _differences(outcome_means: Means, adverse_means: Means) -> tuple[Rows, Rows]:
    return difference(outcome_means), difference(adverse_means)


@needs_jax
def target(
    minimise: Callable[[Rows, Rows], Rows],
    link: Callable[[Rows], Rows],
    *,
    treated: Bool[ArrayLike, " n"],
    outcome: Float[ArrayLike, " n"],
    adverse: Float[ArrayLike, " n"],
    outcome_means: Float[ArrayLike, "n 2"],
    adverse_means: Float[ArrayLike, "n 2"],
    inverse_chance: Float[ArrayLike, "*#response n"],
    weights: Float[ArrayLike, " n"] | None = None,
    bounded: Bool[ArrayLike, ""],
    directions: tuple[Direction, Direction] = (DIFFERENCE, DIFFERENCE),
    contrasts: Callable[[Means, Means], tuple[Rows, Rows]] = _differences,
    max_rounds: int = 5,
    tolerance: float = 0.025,
) -> Targeted:
    """Correct both contrasts for one (λ, β); `jax.vmap` it for a grid.

    Each round fluctuates the original outcome predictions along every ψ found so far, and the
    adverse ones along every σ_β(ψ), and then minimises again.

    Args:
        minimise: From (benefit, harm) to the minimiser ψ on the rows. It is traced once.
        link: From ψ to the chance of treatment, σ_β(ψ).
        inverse_chance: As in `sieve`; with shape (2, n), one for each response.
        bounded: Whether the outcome lies in [0, 1]. The adverse event always does.
        directions: The `direction` of `sieve`, for the benefit and for the harm.
        contrasts: From (outcome means, adverse means) to (benefit, harm).
        max_rounds: The most corrections to make (static).
        tolerance: Stop once a correction moves ψ by less than this root mean square.

    The other arguments are those of `sieve`.
    """
    if max_rounds < 1:
        raise ValueError(f"`max_rounds` must be at least 1, but is {max_rounds}.")
    first, weights, first_direction, bounded = as_arrays(
        outcome_means, weights, directions[0], bounded
    )
    second, _, second_direction, always = as_arrays(adverse_means, weights, directions[1], True)
    means = jnp.stack([first, second])
    responses = jnp.stack([jnp.asarray(outcome, float), jnp.asarray(adverse, float)])
    fluctuate_both = jax.vmap(fluctuate, in_axes=(0, None, 0, 0, 0))

    def alternate(now: _Round) -> _Round:
        # Round 0 has only zero columns, so it minimises the uncorrected Lagrangian.
        moved = fluctuate_both(
            now.columns,
            treated,
            responses,
            means,
            jnp.broadcast_to(jnp.asarray(inverse_chance, float), responses.shape),
            weights=jnp.stack([weights, weights]),
            direction=jnp.stack([first_direction, second_direction]),
            bounded=jnp.stack([bounded, always]),
        )
        psi = minimise(*contrasts(*moved.means))
        squares = jnp.where(weights > 0, weights * (psi - now.psi) ** 2, 0.0)
        settled = ratio(squares.sum(), weights.sum()) < tolerance**2
        return _Round(
            now.number + 1,
            now.columns.at[..., now.number].set(jnp.stack([psi, link(psi)]), mode="drop"),
            moved.means,
            psi,
            (now.number > 0) & settled & moved.solved.all(),
        )

    start = _Round(
        jnp.zeros((), int),
        jnp.zeros((*responses.shape, max_rounds)),
        means,
        jnp.zeros_like(weights),
        jnp.zeros((), bool),
    )
    end = jax.lax.while_loop(
        lambda now: ~now.converged & (now.number <= max_rounds), alternate, start
    )
    benefit, harm = contrasts(*end.means)
    return Targeted(
        benefit, harm, end.means[0], end.means[1], end.psi, end.number - 1, end.converged
    )
