"""Warm starts: an earlier path's atoms, and its weights at the nearest point of its grid."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.derivatives import Terms
from fwpolicy.frank_wolfe.padding import pad
from fwpolicy.frank_wolfe.result import Path
from fwpolicy.frank_wolfe.rounds import Solution
from fwpolicy.frank_wolfe.scaling import Scaling
from fwpolicy.frank_wolfe.settings import Settings


def read_start(start: Any, terms: Terms, columns: int, settings: Settings) -> Path:
    """The path held fixed, if it fits the new problem."""
    if not isinstance(start, Path):
        raise ValueError(f"`start` must be a `Path` from `solve`, not a {type(start).__name__}.")
    if settings.step == "textbook":
        raise ValueError("`start` needs the corrective step: the first textbook step discards it.")
    if start.family != settings.family:
        raise ValueError("`start` must have been solved with the same `family`.")
    if start.status.ndim != 2:
        raise ValueError("`start` is a batch made by `jax.vmap`: use it under `jax.vmap` too.")
    for what, old, new in [
        ("columns of `X`", len(start.exponents), columns),
        ("constraints", start.lambdas[0].size, terms.harm.shape[1]),
    ]:
        if old != new:
            raise ValueError(f"`start` must have as many {what} as this call: {new}, not {old}.")
    return jax.tree.map(
        lambda leaf: jax.lax.stop_gradient(leaf) if eqx.is_inexact_array(leaf) else leaf, start
    )


def resume(start: Path, terms: Terms, X: Float[Array, "n d"]) -> tuple[Scaling, Solution]:
    """Its scaling for the padded `X`, and a point of the unit hull for each new lane."""
    d = X.shape[1]
    centre, spread = (jnp.asarray(pad(leaf, (d,))) for leaf in jax.tree.leaves(start.scaling))
    thetas = pad(start.thetas, (*start.thetas.shape[:-1], d + 1))
    betas = _nearest(terms.betas[:, None], start.betas[:, None])
    lambdas = _nearest(terms.lambdas, start.lambdas.reshape(len(start.lambdas), -1))
    # A point that failed is no start, and must not spoil this solve too.
    signed = start.coefficients[betas][:, lambdas].reshape(-1, len(thetas))
    signed, thetas = (jnp.where(jnp.isfinite(each), each, 0) for each in (signed, thetas))
    size = jnp.maximum(jnp.sum(jnp.abs(signed), axis=1, keepdims=True), terms.radius)
    return Scaling(centre, jnp.where(spread > 0, spread, 1)), Solution(thetas, signed / size)


def _nearest(new: Float[Array, "new k"], old: Float[Array, "old k"]) -> Array:
    return jnp.argmin(jnp.sum(jnp.abs(new[:, None] - old), axis=-1), axis=1)
