"""`solve` and its result: the solution at every point of a grid of β and λ."""

import dataclasses
import functools
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from fwpolicy.frank_wolfe.diagnostics import Status, diagnose
from fwpolicy.frank_wolfe.hull import atom_values
from fwpolicy.frank_wolfe.inputs import FINITE, NON_NEGATIVE, Checks, Domain, Numbers
from fwpolicy.frank_wolfe.objective import Lanes
from fwpolicy.frank_wolfe.padding import pad, padded_size, rows_to_hold
from fwpolicy.frank_wolfe.rounds import run
from fwpolicy.frank_wolfe.rows import Rows, matmul
from fwpolicy.frank_wolfe.scaling import Scaling, find_exponents, find_origin, from_origin, rescale
from fwpolicy.frank_wolfe.settings import Settings, Step
from fwpolicy.frank_wolfe.sharding import with_automatic_sharding
from fwpolicy.frank_wolfe.starts import Survey

_TEXTBOOK_ROUNDS = 21


class Path(eqx.Module):
    """The solutions over a grid.

    Attributes:
        risk: R = E[ψ² - 2ψ·benefit].
        constraint: S = E[σ_β(ψ)·harm] - max_harm.
        lagrangian: L = R + λS.
        gap: the Frank-Wolfe gap. The oracle is a local search, so this can fall short of the truth.
        excess: L less its row-by-row minimum. No ψ in [-1, 1] improves on L by more.
        status: values of `Status`.
        thetas, coefficients: the compact form of `atoms` and `weights`, with signed weights.
        exponents, origin, scaling: the three stages of `features`.
    """

    betas: Float[Array, " betas"]
    lambdas: Float[Array, " lambdas"]
    risk: Float[Array, "betas lambdas"]
    constraint: Float[Array, "betas lambdas"]
    lagrangian: Float[Array, "betas lambdas"]
    gap: Float[Array, "betas lambdas"]
    excess: Float[Array, "betas lambdas"]
    status: Int[Array, "betas lambdas"]
    thetas: Float[Array, "atoms d+1"]
    coefficients: Float[Array, "betas lambdas atoms"]
    exponents: Int[Array, " d"]
    origin: Float[Array, "2 d"]
    scaling: Scaling

    @property
    def atoms(self) -> Float[Array, "2*atoms d+1"]:
        """Each atom's θ, then each -θ: the atoms are `tanh(features(X) @ atoms.T / 2)`."""
        return jnp.concatenate([self.thetas, -self.thetas], axis=-2)

    @property
    def weights(self) -> Float[Array, "betas lambdas 2*atoms"]:
        """The weights on `atoms`, non-negative with sum 1. Any slack is split between 1 and -1."""
        signed = self.coefficients
        slack = jnp.maximum(1 - jnp.sum(jnp.abs(signed), axis=-1, keepdims=True), 0)
        halves = (jnp.maximum(sign * signed, 0).at[..., :1].add(slack / 2) for sign in (1, -1))
        return jnp.concatenate(list(halves), axis=-1)

    def features(self, X: Any) -> Float[Array, "n d+1"]:
        """The intercept, then the columns of X as the solver scaled them."""
        return self.scaling(jnp.asarray(self._read(X)))

    def psi(self, X: Any, *, at: Any = ...) -> Float[Array, "*grid n"]:
        """ψ at the rows of X, shaped (betas, lambdas, rows).

        `at` indexes the (betas, lambdas) grid as NumPy would, and only those points are computed:
        `at=(0, 3)` gives shape (rows,), and `at=np.s_[:, [0, 3]]` gives (betas, 2, rows).
        """
        X = self._read(X)
        n, d = X.shape
        points = np.arange(self.status.size).reshape(self.status.shape)
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(at))
        try:
            chosen = (jnp.asarray(points) if traced else points)[at]
        except IndexError as error:
            raise IndexError(f"`at` must index a grid of shape {points.shape}: {error}") from error
        return _psi(self, pad(X, (rows_to_hold(X), d)), chosen)[..., :n]

    def _read(self, X: Any) -> Numbers:
        if self.status.ndim != 2:
            raise ValueError(
                "This path is a batch made by `jax.vmap`: use it under `jax.vmap` too."
            )
        X, d = Checks().matrix("X", X), self.origin.shape[1]
        if X.shape[1] != d:
            raise ValueError(f"`X` has {X.shape[1]} columns, but the path was solved with {d}.")
        return from_origin(rescale(X, self.exponents), self.origin)


def solve(
    X: Any,
    *,
    benefit: Any,
    harm: Any,
    lambdas: Any,
    betas: Any = (0.0,),
    weights: Any = None,
    max_harm: Any = 0.0,
    step: Step = "corrective",
    rounds: int | None = None,
    oracle_lanes: int = Settings.oracle_lanes,
    oracle_steps: int = Settings.oracle_steps,
    tolerance: Any = 0.01,
) -> Path:
    """Minimise L(ψ) = E[ψ² - 2ψ·benefit] + λ(E[σ_β(ψ)·harm] - max_harm) for every β and λ.

    ψ ranges over the convex hull of the atoms 2·expit(xθ) - 1. The call works under `jax.jit` and
    `jax.vmap`, where an argument out of range gives NaN and `Status.INVALID_INPUT`, not an error.

    Args:
        X: (rows, columns) of numbers on any scale. The solver scales them and adds an intercept.
        benefit: Δμ for each row. ψ lies in [-1, 1], so values far outside that saturate it.
        harm: Δν for each row, of either sign.
        lambdas: the prices of harm, λ ≥ 0.
        betas: the link's curvatures, β ≥ 0.
        weights: non-negative row weights. Only their ratios matter.
        max_harm: α. It shifts S and L, and leaves ψ alone.
        step: "corrective" refits every weight after each round; "textbook" steps by 2 / (k + 2).
        rounds: Frank-Wolfe rounds: 7 by default, or 21 with the textbook step.
        oracle_lanes: the most grid points at which the oracle runs. All points share its atoms.
        oracle_steps: optax steps in each run of the oracle.
        tolerance: for `status` alone, as a share of the fall in L from ψ = 0 to the lower bound.
    """
    if rounds is None:
        rounds = _TEXTBOOK_ROUNDS if step == "textbook" else Settings.rounds
    settings = Settings(rounds, oracle_lanes, oracle_steps=oracle_steps, step=step)
    checks = Checks()
    X = checks.matrix("X", X)
    n, d = X.shape
    if n == 0:
        raise ValueError("`X` has no rows.")

    def read(name: str, value: Any, shape: tuple[int, ...], domain: Domain = FINITE) -> Numbers:
        return checks.numbers(name, value, domain, shape).astype(checks.dtype)

    benefit, harm = read("benefit", benefit, (n,)), read("harm", harm, (n,))
    weights = checks.weights(weights, n).astype(checks.dtype)
    lambdas, betas = checks.grid("lambdas", lambdas), checks.grid("betas", betas)
    max_harm = read("max_harm", max_harm, ())
    tolerance = read("tolerance", tolerance, (), NON_NEGATIVE)

    exponents = find_exponents(X)
    X = rescale(X, exponents)
    origin = find_origin(X, weights, checks.dtype)
    size = rows_to_hold(X, benefit, harm, weights)
    X = pad(from_origin(X, origin), (size, padded_size(d + 1) - 1))
    per_row = (pad(array, (size,)) for array in (benefit, harm, weights))
    path = with_automatic_sharding(
        functools.partial(_solve, settings=settings),
        X,
        *per_row,
        lambdas,
        betas,
        max_harm,
        tolerance,
        checks.passed,
    )
    return dataclasses.replace(
        path,
        thetas=path.thetas[:, : d + 1],
        exponents=jnp.asarray(exponents),
        origin=jnp.asarray(origin),
        scaling=jax.tree.map(lambda leaf: leaf[:d], path.scaling),
    )


@functools.partial(jax.jit, static_argnames="settings")
def _solve(
    X: Float[Array, "n d"],
    benefit: Float[Array, " n"],
    harm: Float[Array, " n"],
    weights: Float[Array, " n"],
    lambdas: Float[Array, " lambdas"],
    betas: Float[Array, " betas"],
    max_harm: Float[Array, ""],
    tolerance: Float[Array, ""],
    valid: Bool[Array, ""],
    *,
    settings: Settings,
) -> Path:
    scaling = Scaling.fit(X, weights)
    rows = Rows(scaling(X), jnp.stack([benefit, harm], axis=1), weights)
    beta, price = (axis.ravel() for axis in jnp.meshgrid(betas, lambdas, indexing="ij"))
    pick_benefit, pick_harm = jnp.eye(2, dtype=X.dtype)
    lanes = Lanes(jnp.tile(pick_benefit, (len(price), 1)), jnp.outer(price, pick_harm), beta)
    survey = Survey(rows)
    state = run(rows, survey, lanes, settings)
    found = diagnose(state, lanes, rows, survey, harm, tolerance, settings)

    def on_grid(values: Array, if_invalid: float = jnp.nan) -> Array:
        values = jnp.where(valid, values, if_invalid)
        return values.reshape(len(betas), len(lambdas), *values.shape[1:])

    constraint = found.harm - max_harm
    return Path(
        betas=betas,
        lambdas=lambdas,
        risk=on_grid(found.risk),
        constraint=on_grid(constraint),
        lagrangian=on_grid(found.risk + price * constraint),
        gap=on_grid(found.gap),
        excess=on_grid(found.excess),
        status=on_grid(found.status, Status.INVALID_INPUT.value),
        thetas=rows.for_features(state.dictionary.thetas),
        coefficients=on_grid(state.coefficients),
        exponents=jnp.zeros(X.shape[1], jnp.int32),
        origin=jnp.zeros((2, X.shape[1]), X.dtype),
        scaling=scaling,
    )


@jax.jit
def _psi(
    path: Path, X: Float[Array, "n d"], chosen: Int[Array, "*grid"]
) -> Float[Array, "*grid n"]:
    coefficients = path.coefficients.reshape(-1, len(path.thetas))[chosen]
    psi = matmul(coefficients, atom_values(path.thetas, path.scaling(X).T))
    return jnp.clip(psi, -1, 1)  # the weights' sum may round to just above 1
