"""The search for the next atoms."""

import jax
import jax.numpy as jnp
import optax

from fwpolicy.frank_wolfe.hull import atom_values, inner, matmul


def starts(columns, w, pull, toll, s):
    d = len(columns)
    knots = jnp.linspace(-1.2, 1.2, 5, dtype=w.dtype)
    slopes = jnp.asarray(s.slopes, w.dtype)
    shapes = jnp.stack([jnp.tile(knots, len(slopes)), jnp.repeat(slopes, len(knots))], 1)

    def screen(shape):
        a = jnp.tanh((columns - shape[0]) * shape[1] / 2)
        var = matmul(a * a, w) - matmul(a, w) ** 2
        return jnp.where(
            var > 1e-4,
            (jnp.abs(inner(pull, a)) - toll[:, None]) / jnp.sqrt(var + s.floor),
            -jnp.inf,
        )

    scores = jax.lax.map(screen, shapes)
    _, best = jax.lax.top_k(scores.max(0), s.oracle_starts - 1)
    shape = shapes[jnp.take_along_axis(scores.argmax(0), best, 1)]
    steps = shape[..., 1:] * (
        jax.nn.one_hot(best, d, dtype=w.dtype)
        - shape[..., :1] * jax.nn.one_hot(0, d, dtype=w.dtype)
    )
    g = inner(pull, columns).at[:, 0].set(0)
    g = jnp.where(jnp.abs(g) > s.sparse * jnp.abs(g).max(1, keepdims=True), g, 0)
    g = 2 * g / (jnp.linalg.norm(g, axis=1, keepdims=True) + 1e-30)
    return jnp.concatenate([g[:, None], steps], 1).reshape(-1, d)


def search(columns, w, residual, psi, dictionary, inv, s):
    pull = residual * w
    toll = jnp.sum(pull * psi, 1)
    thetas = starts(columns, w, pull, toll, s)
    pull = jnp.repeat(pull, s.oracle_starts, 0)
    toll = jnp.repeat(toll, s.oracle_starts, 0)[:, None]
    optimiser = optax.chain(
        optax.trace(0.5),
        optax.scale_by_schedule(optax.linear_schedule(s.rate, s.rate / 5, s.oracle_steps)),
    )

    def step(_, state):
        thetas, opt = state
        a = atom_values(thetas, columns)
        new = a - matmul(matmul(inner(a * w, dictionary.values), inv), dictionary.values)
        norm = jnp.sum(new * a * w, 1, keepdims=True) + s.floor
        c = jnp.sum(pull * a, 1, keepdims=True)
        g = inner(
            (jnp.sign(c) * pull - jnp.maximum(jnp.abs(c) - toll, 0) / norm * new * w) * (1 - a * a),
            columns,
        )
        size = jnp.abs(g)
        g = jnp.where((size > s.sparse * size.max(1, keepdims=True)) | (thetas != 0), g, 0)
        g = (
            g
            / (jnp.linalg.norm(g, axis=1, keepdims=True) + 1e-30)
            * (1 + jnp.linalg.norm(thetas, axis=1, keepdims=True))
            / 2
        )
        update, opt = optimiser.update(g, opt)
        return thetas + update, opt

    return jax.lax.fori_loop(0, s.oracle_steps, step, (thetas, optimiser.init(thetas)))[0]
