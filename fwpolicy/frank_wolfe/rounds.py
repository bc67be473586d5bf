"""The Frank-Wolfe rounds, for many problems that share their rows and their atoms."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe import oracle, weights
from fwpolicy.frank_wolfe.hull import Dictionary, inner, matmul
from fwpolicy.frank_wolfe.objective import Lanes, Objective
from fwpolicy.frank_wolfe.settings import Settings


class Solution(eqx.Module):
    """ψ = tanh(features @ thetas.T / 2) @ coefficients.T, with Σ|coefficients| ≤ 1 in each lane."""

    thetas: Float[Array, "atoms d"]
    coefficients: Float[Array, "lanes atoms"]


def minimise(features, contrasts, row_weights, benefit_mix, harm_mix, betas, *, settings: Settings):
    s = settings
    w = row_weights / row_weights.sum()
    columns = features.T
    mean = matmul(columns, w).at[0].set(0)
    sd = jnp.sqrt(matmul((columns - mean[:, None]) ** 2, w))
    gain = jnp.where(sd > 1e-4, 1 / sd, 0)
    columns = (columns - mean[:, None]) * gain[:, None]
    objective = Objective(Lanes(benefit_mix, harm_mix, betas), contrasts.T)
    G = len(betas)
    import numpy as np

    anchors = np.linspace(0, G - 1, min(G, s.oracle_lanes)).round().astype(int)
    width = len(anchors) * s.oracle_starts
    dictionary = Dictionary.start(1 + width * s.rounds, columns)
    curvature = objective.curvature(w)

    def step(k, state):
        dictionary, z, u = state
        psi = matmul(z, dictionary.values)
        residual = objective.residual(psi)
        thetas = oracle.search(
            columns,
            w,
            residual[anchors],
            psi[anchors],
            dictionary,
            weights.inverse(dictionary.gram, s.floor / 10),
            s,
        )
        dictionary = dictionary.add(1 + k * width, thetas, columns, w)
        targets = inner((psi + residual / curvature) * w, dictionary.values)
        z, u = weights.project(weights.inverse(dictionary.gram, s.rho + s.ridge), targets, z, u, s)
        return dictionary, z, u

    zero = jnp.zeros((G, len(dictionary.gram)), w.dtype)
    z = zero.at[:, 0].set(jnp.clip(matmul(objective.residual(zero[:, :1]) / curvature, w), -1, 1))
    dictionary, z, _ = jax.lax.fori_loop(0, s.rounds, step, (dictionary, z, zero))
    thetas = dictionary.thetas * gain
    return Solution(thetas.at[:, 0].add(-matmul(thetas, mean)), z)
