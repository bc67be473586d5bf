"""What `solve` returns: the solution at every point of a grid of β and λ."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from fwpolicy.frank_wolfe.derivatives import without_derivative
from fwpolicy.frank_wolfe.family import TANH, Family
from fwpolicy.frank_wolfe.inputs import Checks, Numbers
from fwpolicy.frank_wolfe.link import Link
from fwpolicy.frank_wolfe.padding import pad, rows_to_hold
from fwpolicy.frank_wolfe.rows import matmul
from fwpolicy.frank_wolfe.scaling import Scaling, from_origin, rescale

_ONLY_THE_LAGRANGIAN = (
    "Of a `Path`, only `lagrangian` has a derivative: the rest would need that of the minimiser ψ."
)


class Minimiser(eqx.Module):
    """The parts of a `Path` that have no derivative. Read them as attributes of the path."""

    risk: Float[Array, "betas lambdas"]
    constraint: Float[Array, "betas lambdas *constraints"]
    gap: Float[Array, "betas lambdas"]
    excess: Float[Array, "betas lambdas"]
    thetas: Float[Array, "atoms *indices d+1"]
    coefficients: Float[Array, "betas lambdas atoms"]


def _of_the_minimiser(name: str) -> Any:
    def read(path: "Path") -> Array:
        if path.status.dtype == jax.dtypes.float0:  # the tangent of a whole path
            raise TypeError(_ONLY_THE_LAGRANGIAN)
        pair = getattr(path._minimiser, name), path.lagrangian
        return without_derivative(pair, _ONLY_THE_LAGRANGIAN)[0]

    return property(read)


class Path(eqx.Module):
    """The solutions over a grid. Only `lagrangian` can be differentiated.

    Attributes:
        risk: R = E[ψ² - 2ψ·benefit].
        constraint: S = E[σ_β(ψ / radius)·harm] - max_harm, with a last axis if `harm` has columns.
        lagrangian: L = R + λ·S.
        gap: the Frank-Wolfe gap. The oracle is a local search, so this can fall short of the truth.
        excess: L less its row-by-row minimum. No ψ within the radius improves on L by more.
        status: values of `Status`.
        thetas, coefficients: the compact form of the atoms and `weights`, with signed weights whose
            sizes sum to at most the radius. The first atom is the constant 1.
        exponents, origin, scaling: the three stages of `features`.
    """

    betas: Float[Array, " betas"]
    lambdas: Float[Array, "lambdas *constraints"]
    radius: Float[Array, ""]
    lagrangian: Float[Array, "betas lambdas"]
    status: Int[Array, "betas lambdas"]
    _minimiser: Minimiser
    exponents: Int[Array, " d"]
    origin: Float[Array, "2 d"]
    scaling: Scaling
    family: Family = eqx.field(static=True)
    link: Link = eqx.field(static=True)

    risk = _of_the_minimiser("risk")
    constraint = _of_the_minimiser("constraint")
    gap = _of_the_minimiser("gap")
    excess = _of_the_minimiser("excess")
    thetas = _of_the_minimiser("thetas")
    coefficients = _of_the_minimiser("coefficients")

    @property
    def atoms(self) -> Float[Array, "2*atoms d+1"]:
        """Each atom's θ, then each -θ: the atoms are `tanh(features(X) @ atoms.T / 2)`."""
        if self.family != TANH:
            raise ValueError("`atoms` is for the default family. Use `thetas` or `atom_values`.")
        return jnp.concatenate([self.thetas, -self.thetas], axis=-2)

    @property
    def weights(self) -> Float[Array, "betas lambdas 2*atoms"]:
        """The atoms' weights, non-negative with sum 1. Any slack is split between 1 and -1."""
        signed = self.coefficients / self.radius[..., None, None, None]
        slack = jnp.maximum(1 - jnp.sum(jnp.abs(signed), axis=-1, keepdims=True), 0)
        halves = (jnp.maximum(sign * signed, 0).at[..., :1].add(slack / 2) for sign in (1, -1))
        return jnp.concatenate(list(halves), axis=-1)

    def features(self, X: Any) -> Float[Array, "n d+1"]:
        """The intercept, then the columns of X as the solver scaled them."""
        return self.scaling(jnp.asarray(self._read(X)))

    def atom_values(self, X: Any) -> Float[Array, "2*atoms n"]:
        """Each atom at the rows of X, then each negative: ψ is `radius * weights @` this."""
        values = _values(self, self.features(X))
        return jnp.concatenate([values, -values])

    def psi(self, X: Any, *, at: Any = ...) -> Float[Array, "*grid n"]:
        """ψ at the rows of X, shaped (betas, lambdas, rows).

        `at` indexes the (betas, lambdas) grid as NumPy would, and only those points are computed:
        `at=(0, 3)` gives shape (rows,), and `at=np.s_[:, [0, 3]]` gives (betas, 2, rows).
        """
        X = self._read(X)
        n, d = X.shape
        return _psi(self, pad(X, (rows_to_hold(X), d)), self._points(at))[..., :n]

    def predict_proba(self, X: Any, *, at: Any = ...) -> Float[Array, "*grid n"]:
        """The probability of treatment, σ_β(ψ / radius), shaped as `psi`."""
        score = self.psi(X, at=at) / self.radius
        return self.link(score, self.betas[self._points(at) // len(self.lambdas)][..., None])

    def _read(self, X: Any) -> Numbers:
        if self.status.ndim != 2:
            raise ValueError(
                "This path is a batch made by `jax.vmap`: use it under `jax.vmap` too."
            )
        X, d = Checks().matrix("X", X), self.origin.shape[1]
        if X.shape[1] != d:
            raise ValueError(f"`X` has {X.shape[1]} columns, but the path was solved with {d}.")
        return from_origin(rescale(X, self.exponents), self.origin)

    def _points(self, at: Any) -> Numbers:
        points = np.arange(self.status.size).reshape(self.status.shape)
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(at))
        try:
            return (jnp.asarray(points) if traced else points)[at]
        except IndexError as error:
            raise IndexError(f"`at` must index a grid of shape {points.shape}: {error}") from error


def _values(path: Path, features: Float[Array, "n d+1"]) -> Float[Array, "atoms n"]:
    constant = np.arange(len(path.thetas))[:, None] == 0
    return jnp.where(constant, 1, path.family.values(path.thetas, features.T))


@jax.jit
def _psi(
    path: Path, X: Float[Array, "n d"], chosen: Int[Array, "*grid"]
) -> Float[Array, "*grid n"]:
    coefficients = path.coefficients.reshape(-1, len(path.thetas))[chosen]
    psi = matmul(coefficients, _values(path, path.scaling(X)))
    return jnp.clip(psi, -path.radius, path.radius)  # the weights' sum may round to just above 1
