"""How far the paper's numbers depend on the optimiser and policy class, which it leaves open."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from experiments.no_harm.outcomes import COSTS, realise
from experiments.no_harm.recipe import (
    Problems,
    logistic_nuisances,
    pose,
    score_cells,
    solve_exactly,
)
from experiments.runner import Rows


class Penalty(NamedTuple):
    """Adam on reward − weight · max(harm − limit, 0), for a logistic policy that starts at 1/2.

    `length` bounds the norm of the slopes on standardised columns. With a `batch`, each step
    estimates the reward and the harm from that many rows.
    """

    rate: float = 0.01
    steps: int = 300
    weight: float = 100.0
    length: float = 1e6
    batch: int | None = None


EXACT, MINIBATCH = "equation 2, solved", "penalty, batches of 32"
PENALTIES = {
    "penalty, large steps": Penalty(rate=0.1),
    "penalty": Penalty(),
    "penalty, slopes of norm ≤ 0.25": Penalty(length=0.25),
    "penalty, no slopes (a lottery)": Penalty(length=0.0),
    "penalty, batches of 128": Penalty(batch=128),
    MINIBATCH: Penalty(batch=32),
    "batches of 32, a tenth of the penalty": Penalty(batch=32, weight=10.0),
    "batches of 32, 1,000 steps": Penalty(batch=32, steps=1000),
}


def run_optimisers(name: str, seed: int) -> Rows:
    """Every optimiser on one realisation's scores: `MINIBATCH` at every cost, the rest at none."""
    drawn = realise(name, seed)
    seen = logistic_nuisances(drawn.X, drawn.treatment, drawn.outcome)
    free, every = (pose(seen, drawn.max_harm, costs) for costs in (COSTS[:1], COSTS))
    found = {EXACT: (free, solve_exactly(drawn.X, free))}
    for label, penalty in PENALTIES.items():
        problems = every if label == MINIBATCH else free
        found[label] = problems, solve_by_penalty(drawn.X, problems, penalty, seed)
    return [
        row | {"optimiser": label}
        for label, (problems, chances) in found.items()
        for row in score_cells(drawn, problems, chances)
    ]


def solve_by_penalty(X: np.ndarray, problems: Problems, penalty: Penalty, seed: int) -> np.ndarray:
    """Each problem's chances of treatment."""
    design = np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)])
    scores = np.stack([problems.benefits.T, problems.harms.T], axis=1)
    numbers = penalty._replace(batch=None)
    return np.asarray(_climb(design, scores, problems.maxima, numbers, seed, penalty.batch), float)


@partial(jax.jit, static_argnums=5)
def _climb(
    design: jax.Array,
    scores: jax.Array,
    maxima: jax.Array,
    penalty: Penalty,
    seed: int,
    batch: int | None,
) -> jax.Array:
    adam = optax.adam(penalty.rate)

    def loss(thetas: jax.Array, rows: jax.Array | slice) -> jax.Array:
        reward, harm = jnp.mean(jax.nn.sigmoid(design[rows] @ thetas)[:, None] * scores[rows], 0)
        return jnp.sum(penalty.weight * jax.nn.relu(harm - maxima) - reward)

    def step(k: jax.Array, state: tuple) -> tuple:
        key = jax.random.fold_in(jax.random.key(seed), k)
        rows = slice(None) if batch is None else jax.random.randint(key, batch, 0, len(design))
        update, memory = adam.update(jax.grad(loss)(state[0], rows), state[1])
        thetas = state[0] + update
        length = jnp.linalg.norm(thetas[1:], axis=0)
        return thetas.at[1:].multiply(jnp.minimum(1, penalty.length / (length + 1e-9))), memory

    start = jnp.zeros((design.shape[1], len(maxima)))
    thetas, _ = jax.lax.fori_loop(0, penalty.steps, step, (start, adam.init(start)))
    return jax.nn.sigmoid(design @ thetas).T
