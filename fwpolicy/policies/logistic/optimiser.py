"""The paper's equation 2: a logistic policy, optimised directly on estimated scores."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from fwpolicy.policies.design import Design
from fwpolicy.policies.padding import pad
from fwpolicy.policies.rules.logistic import LARGEST_LOGIT, LogisticRule
from fwpolicy.runtime.forks import refuse_if_forked

_STEPS = 200
_RATE = 1.0
_FINITE_MAXIMA = 1e-6, 1e6


def optimise(
    features: Float[np.ndarray, "rows features"],
    benefits: Float[np.ndarray, "problems rows treated_arms"],
    harms: Float[np.ndarray, "problems rows treated_arms"],
    maxima: Float[np.ndarray, " problems"],
    weights: Float[np.ndarray, " rows"],
) -> list[LogisticRule]:
    """For each problem, the rule with the most mean benefit whose mean harm is within its maximum.

    The class is closed under scaling, as the paper's Theorem 6.4 asks, so any coefficients can be
    made feasible by lowering the ceiling. Adam climbs the benefit that is left after that. The
    problem is not concave, so the answer is a local maximum.
    """
    refuse_if_forked()
    design = Design(features)
    scores = np.stack([benefits, harms]) * (weights / weights.sum())[:, None]
    finite = pad(np.clip(maxima, *_FINITE_MAXIMA))
    thetas = _climb(design.matrix, pad(scores, 2).swapaxes(2, 3), finite)
    thetas = np.asarray(thetas, dtype=np.float64)[..., : 1 + features.shape[1]]
    rules = []
    for theta, own, most in zip(thetas, scores.swapaxes(0, 1), maxima, strict=True):
        slopes = (theta[:, 1:] / design.scale).T
        intercepts = theta[:, 0] - design.centre @ slopes
        benefit, harm = np.tensordot(own, LogisticRule(intercepts, slopes, 1.0).chances(features))
        ceiling = (most / harm if harm > most else 1.0) * (benefit > 0)
        rules.append(LogisticRule(intercepts, slopes, float(ceiling)))
    return rules


@jax.jit
def _climb(
    design: Float[Array, "rows columns"],
    scores: Float[Array, "2 problems treated_arms rows"],
    maxima: Float[Array, " problems"],
) -> Float[Array, "problems treated_arms columns"]:
    # Gradients shrink as the policy sharpens, so Adam must soon forget their early size.
    adam = optax.adam(optax.warmup_cosine_decay_schedule(0, _RATE, _STEPS // 10, _STEPS), b2=0.9)

    def loss(theta: Array, benefits: Array, harms: Array, most: Array) -> Array:
        logits = jnp.matmul(theta, design.T, precision="highest")
        odds = jnp.exp(jnp.minimum(logits, LARGEST_LOGIT))
        chances = odds / (1 + odds.sum(axis=0))
        benefit, harm = (chances * benefits).sum(), (chances * harms).sum()
        # A loss is not scaled down, or the way to shrink it would be to do more harm.
        return -jnp.minimum(benefit, benefit * most / jnp.maximum(harm, most))

    def step(carry: tuple[Array, optax.OptState], _: None) -> tuple[tuple, None]:
        thetas, state = carry
        updates, state = adam.update(jax.vmap(jax.grad(loss))(thetas, *scores, maxima), state)
        return (thetas + updates, state), None

    start = jnp.zeros((*scores.shape[1:3], design.shape[1]), design.dtype)
    return jax.lax.scan(step, (start, adam.init(start)), length=_STEPS)[0][0]
