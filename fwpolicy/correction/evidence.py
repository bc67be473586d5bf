"""What the rows say about a model's errors, in the form that every correction starts from."""

from typing import TypeAlias

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from fwpolicy.frank_wolfe.inputs import in_safe_range

Direction: TypeAlias = Float[ArrayLike, "#n 2"] | tuple[float, float]
#: The derivative of `treated mean - control mean` with respect to each arm's mean.
DIFFERENCE = (-1.0, 1.0)
#: Bounded predictions are kept this far from 0 and 1, where the logit could never move them.
EDGE = 1e-4


class Evidence(eqx.Module):
    """One response beside its predictions. Rows that must not inform a fit are neutral here."""

    bounded: Bool[Array, ""]
    weights: Float[Array, " n"]
    """The row's weight times its inverse chance: its say in the estimating equations."""
    direction: Float[Array, " n"]
    """The contrast's derivative with respect to the mean of the row's own arm."""
    mean: Float[Array, " n"]
    """The prediction for the row's own arm."""
    residual: Float[Array, " n"]


def gather(
    treated: Bool[ArrayLike, " n"],
    response: Float[ArrayLike, " n"],
    means: Float[Array, "n 2"],
    inverse_chance: Float[ArrayLike, " n"],
    weights: Float[Array, " n"],
    direction: Float[Array, "n 2"],
    bounded: Bool[Array, ""],
) -> Evidence:
    """Pick each row's own arm. Whatever a row without a say holds, even NaN, is dropped."""
    informs = (weights > 0) & (jnp.asarray(inverse_chance) > 0)

    def own(pair: Float[Array, "n 2"]) -> Float[Array, " n"]:
        return jnp.where(treated, pair[:, 1], pair[:, 0])

    mean = own(interior(means, bounded))
    return Evidence(
        bounded=bounded,
        weights=jnp.where(informs, weights * inverse_chance, 0.0),
        direction=jnp.where(informs, own(direction), 0.0),
        mean=jnp.where(informs, mean, 0.5),
        residual=jnp.where(informs, jnp.asarray(response, mean.dtype) - mean, 0.0),
    )


def as_arrays(
    means: Float[ArrayLike, "n 2"],
    weights: Float[ArrayLike, " n"] | None,
    direction: Direction,
    bounded: Bool[ArrayLike, ""],
) -> tuple[Float[Array, "n 2"], Float[Array, " n"], Float[Array, "n 2"], Bool[Array, ""]]:
    """Give the arguments that may be omitted or abbreviated their full shapes."""
    means = jnp.asarray(means, float)
    return (
        means,
        jnp.ones(len(means))
        if weights is None
        else jnp.asarray(in_safe_range(jnp.asarray(weights, float))),
        jnp.broadcast_to(jnp.asarray(direction, float), means.shape),
        jnp.asarray(bounded, bool),
    )


def difference(means: Float[Array, "*rows 2"]) -> Float[Array, "*rows"]:
    """The treated mean less the control mean."""
    return means[..., 1] - means[..., 0]


def interior(means: Float[Array, "*shape"], bounded: Bool[Array, ""]) -> Float[Array, "*shape"]:
    """Pull bounded predictions off 0 and 1."""
    return jnp.where(bounded, jnp.clip(means, EDGE, 1 - EDGE), means)


def slope(means: Float[Array, "*shape"], bounded: Bool[Array, ""]) -> Float[Array, "*shape"]:
    """How fast a mean moves with a shift on the fluctuation's scale."""
    return jnp.where(bounded, means * (1 - means), 1.0)


def movement(
    means: Float[Array, "*shape"], shift: Float[Array, "*shape"], bounded: Bool[Array, ""]
) -> Float[Array, "*shape"]:
    """How far interior means move under a shift on the logit scale, or on their own scale."""
    # expit(logit(m) + s) - m, in a form that keeps its precision for small s and cannot overflow.
    logit_shift = jnp.clip(shift, -30.0, 30.0)
    chance = jnp.where(bounded, means, 0.5)
    odds_total = (1 - chance) + chance * jnp.exp(logit_shift)
    return jnp.where(bounded, chance * (1 - chance) * jnp.expm1(logit_shift) / odds_total, shift)


def ratio(top: Float[Array, "..."], bottom: Float[Array, "..."]) -> Float[Array, "..."]:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return jnp.where(bottom > 0, top / jnp.where(bottom > 0, bottom, 1.0), 0.0)
