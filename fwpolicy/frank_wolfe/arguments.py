"""The arguments of `solve`, checked and brought to one form."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from fwpolicy.frank_wolfe.derivatives import Terms, without_derivative
from fwpolicy.frank_wolfe.family import TANH, Family
from fwpolicy.frank_wolfe.inputs import FINITE, Checks, Domain, Numbers
from fwpolicy.frank_wolfe.link import SOFTPLUS, Link

_RADIUS = Domain("between 1e-9 and 1e9", lambda values: (values >= 1e-9) & (values <= 1e9))
_PROBES = 256
_ROUNDING = 1e-5


def read_terms(
    checks: Checks,
    n: int,
    *,
    benefit: Any,
    harm: Any,
    weights: Any,
    lambdas: Any,
    betas: Any,
    max_harm: Any,
    radius: Any,
) -> tuple[Terms, bool]:
    """The terms, with `harm` as columns, and whether it was given so."""
    benefit = checks.numbers("benefit", benefit, FINITE, (n,))
    if lambdas is None and harm is not None:
        raise ValueError("`lambdas` must be given with `harm`, which it prices.")
    harm = checks.numbers("harm", np.zeros(n) if harm is None else harm, FINITE)
    if harm.ndim > 2 or harm.shape[:1] != (n,) or harm.size == 0:
        raise ValueError(
            f"`harm` must hold values for each row of `X`, in shape ({n},) or ({n}, constraints), "
            f"not have shape {harm.shape}."
        )
    columns, harm = harm.ndim == 2, harm.reshape(n, -1)
    count = harm.shape[1]
    if columns:
        lambdas = _price_vectors(checks, lambdas, count)
    else:
        lambdas = checks.grid("lambdas", 0 if lambdas is None else lambdas)[:, None]
    max_harm = checks.numbers("max_harm", max_harm, FINITE)
    if max_harm.shape not in ((), (count,) * columns):
        raise ValueError(
            f"`max_harm` must hold one number{f', or {count}: one for each constraint' * columns}, "
            f"not have shape {max_harm.shape}."
        )
    arrays: list[Any] = [
        benefit,
        harm,
        checks.weights(weights, n),
        lambdas,
        checks.grid("betas", betas),
        max_harm.reshape(-1).repeat(count // max_harm.size),
        checks.numbers("radius", radius, _RADIUS, ()),
    ]
    return Terms(*(array.astype(checks.dtype) for array in arrays)), columns


def _price_vectors(checks: Checks, value: Any, count: int) -> Numbers:
    lambdas = checks.numbers("lambdas", value, FINITE)
    one_each = lambdas.shape[-1:] == (count,) or (count == 1 and lambdas.ndim < 2)
    if lambdas.ndim > 2 or lambdas.size == 0 or not one_each:
        raise ValueError(
            f"`lambdas` must price each column of `harm`, in shape (points, {count}) or "
            f"({count},), not have shape {lambdas.shape}."
        )
    return lambdas.reshape(-1, count)


def read_family(checks: Checks, family: Any) -> Family:
    """The family, once its atom has been tried on a spread of indices."""
    if not isinstance(family, Family):
        raise ValueError(f"`family` must be a `frank_wolfe.Family(atom, indices)`, not {family!r}.")
    if family != TANH:
        spread = np.random.default_rng(0).normal(size=(family.indices, _PROBES))
        _try(checks, "family", family.atom, spread * np.geomspace(0.1, 30, _PROBES), -1)
    return family


def read_link(checks: Checks, link: Any, betas: Numbers) -> Link:
    """The link, once it has been tried over ψ in [-1, 1] at each β."""
    if link is SOFTPLUS.function:
        return SOFTPLUS
    if not callable(link):
        raise ValueError(f"`link` must be a function of ψ and β, not {link!r}.")
    with jax.ensure_compile_time_eval():
        _try(checks, "link", link, jnp.meshgrid(np.linspace(-1, 1, _PROBES), betas), 0)
    return Link(link)


def _try(checks: Checks, name: str, function: Callable[..., Any], at: Any, least: int) -> None:
    within = Domain(
        f"between {least} and 1",
        lambda values: (values >= least - _ROUNDING) & (values <= 1 + _ROUNDING),
    )
    with jax.ensure_compile_time_eval():
        arguments = [jnp.asarray(each, checks.dtype) for each in at]
        try:
            values = function(*arguments)
        except TypeError as error:
            raise ValueError(f"`{name}` failed on {len(arguments)} array(s): {error}") from error
    if jnp.shape(values) != arguments[0].shape:
        raise ValueError(
            f"`{name}` must work element by element, but turned shape {arguments[0].shape} into "
            f"{jnp.shape(values)}."
        )
    reason = f"`solve` has no derivative in the values that `{name}` closes over."
    checks.numbers(name, without_derivative(values, reason), within)
