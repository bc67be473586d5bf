"""The atoms' weights: signed, within the unit ball of the 1-norm, as the hull is symmetric."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.hull import matmul


def inverse(gram, shift):
    eye = jnp.eye(len(gram), dtype=gram.dtype)
    root = jax.scipy.linalg.solve_triangular(
        jnp.linalg.cholesky(gram + shift * eye), eye, lower=True
    )
    return matmul(root.T, root)


def project(inv, targets, weights, dual, s):
    def step(_, state):
        z, u, level = state
        w = matmul(targets + s.rho * (z - u), inv)
        v = 1.7 * w - 0.7 * z + u
        size = jnp.abs(v)
        above = (size >= level).astype(v.dtype)
        level = jnp.maximum(
            (jnp.sum(size * above, 1, keepdims=True) - 1)
            / jnp.maximum(jnp.sum(above, 1, keepdims=True), 1),
            0,
        )
        u = jnp.clip(v, -level, level)
        return v - u, u, level

    z, u, _ = jax.lax.fori_loop(
        0, s.admm, step, (weights, dual, jnp.max(jnp.abs(dual), 1, keepdims=True))
    )
    return z / jnp.maximum(jnp.sum(jnp.abs(z), 1, keepdims=True), 1), u
