"""Time `solve` against its baselines in one run, and print Markdown tables.

python -m experiments.benchmark.solver            # the targets at n = 1,000, and the kernels
python -m experiments.benchmark.solver --large    # n = 1,000,000, 50 columns, 1,000 grid points
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

import fwpolicy as fw
from experiments import published_recipe
from experiments.markdown import table
from experiments.published_recipe import BETAS, LAMBDAS
from fwpolicy.frank_wolfe import Path, link
from fwpolicy.frank_wolfe.family import atom_values
from fwpolicy.frank_wolfe.rows import matmul

ROWS = 1_000
FINE_LAMBDAS = np.linspace(LAMBDAS[0], LAMBDAS[-1], 200)
PLAIN_ORACLE_STEPS, PLAIN_RATE = 30, 0.5
PLAIN_BLOCK, PLAIN_LIMIT = 4, 400  # rounds between looks at the objective, and in all


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds of `repeats` calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = jax.block_until_ready(work())
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def warm(work: Callable[[], Any]) -> float:
    """The median seconds of a call once compiled."""
    timed(work)
    return timed(work, repeats=15)[0]


def in_turn(*works: Callable[[], Any]) -> np.ndarray:
    """The median seconds of each, taken in turn so that a busy spell slows all alike."""
    return np.median([[timed(work)[0] for work in works] for _ in range(50)], axis=0)


def solve(study: Any, lambdas: np.ndarray = LAMBDAS) -> Path:
    return fw.solve(study.X, benefit=study.benefit, harm=study.harm, lambdas=lambdas, betas=BETAS)


def mean_excess(psi: Float[Array, "betas lambdas n"], study: Any, path: Path) -> float:
    """A baseline's mean excess over the same lower bound as `path`'s."""
    chance = link(psi, BETAS[:, None, None])
    terms = psi * (psi - 2 * study.benefit) + LAMBDAS[:, None] * chance * study.harm
    return float(terms.mean() - (path.lagrangian - path.excess).mean())


@jax.jit
@partial(jax.vmap, in_axes=(0, None, None, None, None, None, 0))
@partial(jax.vmap, in_axes=(0, None, None, None, None, 0, None))
def plain_rounds(
    psi: Array, first: int, features: Array, benefit: Array, harm: Array, price: Array, beta: Array
) -> Array:
    """Textbook Frank-Wolfe at one grid point, with Adam from θ = 0 as its oracle."""
    adam = optax.adam(PLAIN_RATE)

    def one_round(k: Array, psi: Array) -> Array:
        gradient = 2 * (psi - benefit) + price * harm * jax.nn.sigmoid(beta * psi)
        slope = jax.grad(lambda theta: jnp.mean(gradient * jnp.tanh(features @ theta / 2)))

        def descend(_: int, state: tuple[Array, Any]) -> tuple[Array, Any]:
            update, memory = adam.update(slope(state[0]), state[1])
            return state[0] + update, memory

        theta = jnp.zeros(features.shape[1])
        theta, _ = jax.lax.fori_loop(0, PLAIN_ORACLE_STEPS, descend, (theta, adam.init(theta)))
        return psi + 2 / (k + 2) * (jnp.tanh(features @ theta / 2) - psi)

    return jax.lax.fori_loop(first, first + PLAIN_BLOCK, one_round, psi)


def plain_vmap(study: Any, path: Path) -> tuple[float, int, float]:
    """Seconds, rounds and excess when the plain vmap matches `path`, or when it gives up."""
    features = published_recipe.standardise(study.X)
    data = jax.device_put((features, study.benefit, study.harm, LAMBDAS, BETAS))
    psi = jnp.zeros((len(BETAS), len(LAMBDAS), len(features)))
    timed(partial(plain_rounds, psi, 0, *data))
    total = 0.0
    for first in range(0, PLAIN_LIMIT, PLAIN_BLOCK):
        seconds, psi = timed(partial(plain_rounds, psi, first, *data))
        total += seconds
        excess = mean_excess(psi, study, path)
        if excess <= path.excess.mean():
            break
    return total, first + PLAIN_BLOCK, excess


def compare(name: str, draws: int) -> dict[str, str]:
    """`solve`'s excess over `draws` studies; all timings, and the baselines, on the first."""
    studies = [fw.datasets.simulate(name, n=ROWS, seed=seed) for seed in range(draws)]
    study, path = studies[0], solve(studies[0])
    coarse = np.array([solve(each).excess for each in studies])
    fine = np.array([solve(each, FINE_LAMBDAS).excess for each in studies])
    ours, ours_fine = in_turn(lambda: solve(study), lambda: solve(study, FINE_LAMBDAS))
    recipe, psi = timed(lambda: published_recipe.solve(study.X, study.benefit, study.harm))
    plain, rounds, plain_excess = plain_vmap(study, path)
    over = "" if plain_excess <= path.excess.mean() else "over "
    return {
        "`solve`, 40 points, compiled": f"{1e3 * ours:.1f} ms",
        f"its excess over {draws} draws: mean, worst": f"{coarse.mean():.5f}, {coarse.max():.4f}",
        "published recipe in NumPy": f"{recipe:.2f} s, excess {mean_excess(psi, study, path):.3f}",
        "speed-up over the recipe": f"{recipe / ours:.0f}×",
        "plain `vmap` in JAX": f"{plain:.2f} s, {rounds} rounds, excess {plain_excess:.5f}",
        "speed-up over it, to the same objective": f"{over}{plain / ours:.0f}×",
        "`solve`, 1,000 points": f"{1e3 * ours_fine:.1f} ms, {ours_fine / ours:.1f}× the 40",
        "its excess: mean, worst": f"{fine.mean():.5f}, {fine.max():.4f}",
    }


def kernels(n: int = 32_768, d: int = 16, atoms: int = 65, lanes: int = 64) -> dict[str, str]:
    """The solver's main kernels beside this machine's rates for a square matmul and a sum."""
    rng = np.random.default_rng(0)

    def rate(kernel: Callable[..., Array], operations: int, *shapes: tuple[int, ...]) -> str:
        inputs = [jnp.asarray(rng.standard_normal(shape, np.float32)) for shape in shapes]
        compiled = jax.jit(kernel)
        seconds = warm(lambda: compiled(*inputs))
        moved = sum(array.nbytes for array in [*inputs, compiled(*inputs)])
        return f"{operations / seconds / 1e9:.0f} GFLOP/s, {moved / seconds / 1e9:.1f} GB/s"

    product = 2 * lanes * atoms * n
    return {
        "machine: square matmul": rate(matmul, 2 * 2048**3, (2048, 2048), (2048, 2048)),
        "machine: sum of 256 MiB": rate(jnp.sum, 2**26, (2**26,)),
        "atoms at the rows": rate(atom_values, 2 * 8 * d * n, (8, d), (d, n)),
        "ψ from the weights": rate(matmul, product, (lanes, atoms), (atoms, n)),
        "gradient in the weights": rate(matmul, product, (lanes, n), (n, atoms)),
    }


def large(n: int, d: int = 50) -> dict[str, str]:
    """`linear` with extra columns of noise, already on the device."""
    study = fw.datasets.simulate("linear", n=n, seed=0)
    noise = np.random.default_rng(1).random((n, d - study.X.shape[1]))
    X, benefit, harm = jax.device_put((np.hstack([study.X, noise]), study.benefit, study.harm))
    work = partial(fw.solve, X, benefit=benefit, harm=harm, lambdas=FINE_LAMBDAS, betas=BETAS)
    (first, _), (again, path) = timed(work), timed(work)
    return {
        "first call": f"{first:.2f} s",
        "compiled": f"{again:.2f} s",
        "excess: mean, worst": f"{path.excess.mean():.5f}, {path.excess.max():.4f}",
    }


def print_table(columns: dict[str, dict[str, str]]) -> None:
    labels = next(iter(columns.values()))
    rows = [[label, *(column[label] for column in columns.values())] for label in labels]
    print("\n" + table(["", *columns], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `solve` against its baselines.")
    parser.add_argument("--draws", type=int, default=20, help="studies to average the excess over")
    parser.add_argument("--large", type=int, nargs="?", const=1_000_000, metavar="ROWS")
    options = parser.parse_args()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    if options.large:
        print_table({f"{options.large:,} rows, 1,000 points": large(options.large)})
        return
    print_table({f"`{name}`": compare(name, options.draws) for name in ("linear", "threshold")})
    print_table({"rate": kernels()})


if __name__ == "__main__":
    main()
