"""The derivative of the minimised Lagrangian, and errors for those that the solver cannot give.

By the envelope theorem, that derivative is the partial one with the minimiser held fixed. Every
other derivative needs the minimiser's own, which a greedy search for atoms does not have.
"""

import functools
from typing import Any, NoReturn, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from fwpolicy.frank_wolfe.link import Link
from fwpolicy.frank_wolfe.objective import CHUNK
from fwpolicy.frank_wolfe.rows import matmul

Tree = TypeVar("Tree")


class Terms(eqx.Module):
    """The arguments in which the minimised Lagrangian can be differentiated."""

    benefit: Float[Array, " n"]
    harm: Float[Array, "n constraints"]
    weights: Float[Array, " n"]
    lambdas: Float[Array, "lambdas constraints"]
    betas: Float[Array, " betas"]
    max_harm: Float[Array, " constraints"]
    radius: Float[Array, ""]

    def grid(self) -> tuple[Float[Array, " lanes"], Float[Array, "lanes constraints"]]:
        """Each lane's β and λ, with λ changing fastest."""
        return self.betas.repeat(len(self.lambdas)), jnp.tile(self.lambdas, (len(self.betas), 1))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def with_envelope(
    link: Link,
    lagrangian: Float[Array, " lanes"],
    terms: Terms,
    coefficients: Float[Array, "lanes atoms"],
    values: Float[Array, "atoms n"],
) -> Float[Array, " lanes"]:
    """The `lagrangian` at ψ = radius · coefficients @ values, given its derivative in `terms`."""
    return lagrangian


@with_envelope.defjvp
def _envelope(link: Link, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    lagrangian, terms, coefficients, values = without_derivative(
        primals, "`solve` has no second derivative, which would need the derivative of ψ."
    )

    def at_the_minimiser(terms: Terms) -> Float[Array, " lanes"]:
        shares = terms.weights / jnp.sum(terms.weights)

        @jax.checkpoint  # or reverse mode would hold lanes × rows
        def one(lane: tuple[Array, Array, Array]) -> Array:
            own, beta, prices = lane
            score = matmul(own, values)
            psi = terms.radius * score
            harm = matmul(shares * link(score, beta), terms.harm)
            risk = matmul(psi * (psi - 2 * terms.benefit), shares)
            return risk + matmul(prices, harm - terms.max_harm)

        return jax.lax.map(one, (coefficients, *terms.grid()), batch_size=CHUNK)

    return lagrangian, jax.jvp(at_the_minimiser, (terms,), (tangents[1],))[1]


def without_derivative(tree: Tree, reason: str) -> Tree:
    """`tree` as it is. If any part is being differentiated, using any part raises the `reason`."""
    traced, rest = eqx.partition(tree, lambda leaf: isinstance(leaf, jax.core.Tracer))
    traced = jax.tree.map(jnp.copy, traced)  # `vmap` may still hold NumPy's float64.
    return eqx.combine(_refused(reason, traced), rest) if jax.tree.leaves(traced) else tree


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _refused(reason: str, tree: Tree) -> Tree:
    return tree


@_refused.defjvp
def _refuse(reason: str, *_: Any) -> NoReturn:
    raise TypeError(f"{reason} To hold a value fixed, pass it through `jax.lax.stop_gradient`.")
