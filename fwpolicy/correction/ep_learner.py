"""The sieve correction of the EP-learner (van der Laan, Carone and Luedtke, 2024)."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from fwpolicy.correction.basis import cosine_basis
from fwpolicy.correction.evidence import (
    DIFFERENCE,
    Direction,
    as_arrays,
    difference,
    gather,
    interior,
    slope,
)
from fwpolicy.correction.fluctuation import fluctuate
from fwpolicy.correction.selection import select
from fwpolicy.runtime.forks import needs_jax


class Correction(eqx.Module):
    """One response's corrected predictions."""

    means: Float[Array, "n 2"]
    """[control, treated]."""
    columns: Int[Array, " max_size"]
    """The chosen columns of `cosine_basis`, in order of entry, padded with −1."""
    solved: Bool[Array, ""]
    """Whether those columns' estimating equations were solved."""

    @property
    def size(self) -> Int[Array, ""]:
        """The number of columns chosen: 1 is the intercept alone, 0 means no row had a say."""
        return jnp.sum(self.columns >= 0, axis=-1)

    @property
    def contrast(self) -> Float[Array, " n"]:
        """The treated mean less the control mean."""
        return difference(self.means)


@needs_jax
@partial(jax.jit, static_argnames=("n_groups", "size", "max_size", "degree"))
def sieve(
    features: Float[ArrayLike, "n d"],
    treated: Bool[ArrayLike, " n"],
    response: Float[ArrayLike, " n"],
    means: Float[ArrayLike, "n 2"],
    inverse_chance: Float[ArrayLike, " n"],
    *,
    weights: Float[ArrayLike, " n"] | None = None,
    direction: Direction = DIFFERENCE,
    bounded: Bool[ArrayLike, ""],
    groups: Int[ArrayLike, " n"] | None = None,
    n_groups: int = 5,
    size: int | None = None,
    max_size: int = 24,
    degree: int = 3,
) -> Correction:
    """Correct one response's predictions along the cosine columns that the residuals call for.

    Args:
        features: Covariates in [0, 1], with no intercept. Constant and collinear ones are fine.
        treated: Each row's arm.
        response: The outcome or the adverse event.
        means: Out-of-fold predictions of the response, [control, treated].
        inverse_chance: 1 / P(A | X) for the row's own arm. A row with 0 does not inform the fit,
            but is corrected and counts in the plug-in part of the loss.
        weights: How many rows each row stands for. A row with 0 has no influence at all.
        direction: The contrast's derivative with respect to each arm's mean.
        bounded: Whether the response lies in [0, 1], and so is moved on the logit scale.
        groups: Inner folds, from 0 to `n_groups` − 1. By default each arm's rows are dealt in turn.
        n_groups: The number of inner folds (static). Some may be empty.
        size: Take this many columns, the intercept included, and do not cross-validate (static).
        max_size: The most columns that cross-validation may choose (static).
        degree: The highest frequency of the basis (static).
    """
    for name, value, least in [
        ("n_groups", n_groups, 2),
        ("size", size, 1),
        ("max_size", max_size, 1),
        ("degree", degree, 0),
    ]:
        if value is not None and value < least:
            raise ValueError(f"`{name}` must be at least {least}, but is {value}.")
    means, weights, direction, bounded = as_arrays(means, weights, direction, bounded)
    if groups is None:
        groups = _deal(jnp.asarray(treated, bool), weights > 0)

    basis = cosine_basis(features, degree, pairs=False)
    paired = jnp.shape(features)[1] if degree else 0
    rate = jnp.sum(direction**2 * slope(interior(means, bounded), bounded), axis=1)
    columns, values = select(
        basis,
        gather(treated, response, means, inverse_chance, weights, direction, bounded),
        paired=paired,
        weights=weights,
        response_rate=jnp.where(weights > 0, rate, 0.0),
        groups=jnp.asarray(groups) % n_groups,
        n_groups=n_groups,
        max_size=min(size or max_size, basis.shape[1] + paired * (paired - 1) // 2),
        validate=size is None,
    )
    moved = fluctuate(
        values,
        treated,
        response,
        means,
        inverse_chance,
        weights=weights,
        direction=direction,
        bounded=bounded,
    )
    return Correction(moved.means, columns, moved.solved)


def _deal(treated: Bool[Array, " n"], counts: Bool[Array, " n"]) -> Int[Array, " n"]:
    """Number the rows that count, within each arm."""
    return jnp.where(treated, jnp.cumsum(counts & treated), jnp.cumsum(counts & ~treated))
