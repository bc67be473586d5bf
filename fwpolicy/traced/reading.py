"""Check `learn`'s arrays: errors for concrete values, and a flag for traced ones."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from fwpolicy.frank_wolfe.inputs import FINITE, Checks, Domain, Numbers
from fwpolicy.frank_wolfe.scaling import find_origin, from_origin

_SMALLEST_ARM = 10
_ARM = Domain("0 for control or 1 for treated", lambda values: (values == 0) | (values == 1))
_CHANCE = Domain("from 0 to 1, and not NaN", lambda values: (values >= 0) & (values <= 1))
_LIMIT = Domain(
    "a share of everyone, above 0 and at most 1", lambda values: (values > 0) & (values <= 1)
)


class Data(NamedTuple):
    """One study in JAX's precision. `valid` is False if a traced value failed its check."""

    X: Float[Array, "rows columns"]
    """Less `origin`."""
    origin: Float[Array, "2 columns"]
    treatment: Float[Array, " rows"]
    outcome: Float[Array, " rows"]
    """Less a constant."""
    adverse: Float[Array, " rows"]
    weights: Float[Array, " rows"]
    propensity: Float[Array, " rows"] | None
    valid: Bool[Array, ""]


def read_data(
    X: Any, treatment: Any, outcome: Any, adverse: Any, weights: Any, propensity: Any
) -> Data:
    checks = Checks()
    X = checks.matrix("X", X)
    rows, columns = X.shape
    if rows < 2 * _SMALLEST_ARM or not columns:
        raise ValueError(
            f"`X` needs {2 * _SMALLEST_ARM} rows and a column, but has shape {X.shape}."
        )
    treatment = checks.numbers("treatment", treatment, _ARM, (rows,))
    outcome = checks.numbers("outcome", outcome, FINITE, (rows,))
    adverse = checks.numbers("adverse", adverse, _CHANCE, (rows,))
    weights = checks.weights(weights, rows)
    if propensity is not None:
        propensity = checks.numbers("propensity", propensity, _CHANCE, (rows,), ())
    with jax.ensure_compile_time_eval():
        _check_arms(checks, treatment, weights, propensity)
    origin = find_origin(X, weights, checks.dtype)
    outcome = from_origin(outcome[:, None], find_origin(outcome[:, None], weights, checks.dtype))

    def real(array: Numbers) -> Array:
        return jnp.asarray(array, checks.dtype)

    return Data(
        X=real(from_origin(X, origin)),
        origin=real(origin),
        treatment=real(treatment),
        outcome=real(outcome[:, 0]),
        adverse=real(adverse),
        weights=real(weights),
        propensity=None if propensity is None else real(propensity + 0 * treatment),
        valid=jnp.asarray(checks.passed),
    )


def read_limit(max_harm: Any) -> tuple[Float[Array, ""], Bool[Array, ""]]:
    """The limit, and whether it is valid."""
    checks = Checks()
    limit = checks.numbers("max_harm", max_harm, _LIMIT, ())
    return jnp.asarray(limit, checks.dtype), jnp.asarray(checks.passed)


def _check_arms(checks: Checks, treatment: Any, weights: Any, propensity: Any) -> None:
    control, treated = (((treatment == arm) & (weights > 0)).sum() for arm in (0, 1))
    checks.require(
        (control >= _SMALLEST_ARM) & (treated >= _SMALLEST_ARM),
        lambda: (
            f"Each arm of `treatment` needs at least {_SMALLEST_ARM} rows, but there are {control} "
            f"controls and {treated} treated."
        ),
    )
    if propensity is not None:
        impossible = ((propensity == 1 - treatment) & (weights > 0)).sum()
        checks.require(
            impossible == 0,
            lambda: (
                f"`propensity` gives no chance to the arm received in {impossible} of the rows."
            ),
        )
