"""Checks of what a user passes to `correct`: shapes always, values unless they are being traced."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fwpolicy.frank_wolfe.inputs import Numbers

_LEAST_CHANCE = 1e-12
_HEADROOM = 1e4  # between a response's size and the ends of its precision's range
_FEWEST_STEPS = 100  # of rounding, across the range of a response that varies


class Rule(NamedTuple):
    """What every value must be, in words and as a test."""

    words: str
    holds: Callable[[Any], Any]


FINITE = Rule(
    "finite, also in JAX's precision",
    lambda values: abs(values) <= np.finfo(jnp.result_type(float)).max,
)
FINITE_OR_MISSING = Rule("finite or NaN", lambda values: abs(values) != np.inf)
BINARY = Rule("0 or 1", lambda values: (values == 0) | (values == 1))
UNIT = Rule("between 0 and 1", lambda values: (values >= 0) & (values <= 1))
CHANCE = Rule("strictly between 0 and 1", lambda values: (values > 0) & (values < 1))
WEIGHT = Rule("finite and at least 0", lambda values: (values >= 0) & (values < np.inf))
FOLD = Rule(
    "whole and at least 0", lambda values: WEIGHT.holds(values) & (values == values.round())
)


def checked(name: str, given: Any, rule: Rule, *shapes: tuple[int, ...]) -> Numbers:
    """Return `given` as floats, if it keeps the rule and has one of the shapes (if any).

    What is not a JAX array comes back in float64.
    """
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given))
    try:
        # A JAX array stays where it is: parts of it may be on other machines.
        module = jnp if traced or isinstance(given, jax.Array) else np
        with jax.ensure_compile_time_eval():
            values: Any = module.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must hold only numbers: {error}") from None
    if shapes and values.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"`{name}` must have shape {wanted} to match `X`, not {values.shape}.")
    with jax.ensure_compile_time_eval():
        if not traced and (bad := int((~rule.holds(values)).sum())):
            worst = module.where(rule.holds(values), -np.inf, values).max()
            raise ValueError(
                f"Every value of `{name}` must be {rule.words}, "
                f"but {bad} of {values.size} fail, such as {float(worst):g}."
            )
    return values


def check_both_arms(treatment: Numbers, weights: Numbers) -> None:
    """Refuse a study in which one arm has no row that counts."""
    if isinstance(treatment, jax.core.Tracer) or isinstance(weights, jax.core.Tracer):
        return
    with jax.ensure_compile_time_eval():
        both = all(((treatment == arm) & (weights > 0)).any() for arm in (0, 1))
    if not both:
        raise ValueError(
            "`treatment` must hold both arms, 0 and 1, in rows with positive `weights`."
        )


def check_precision(name: str, values: Numbers, weights: Numbers) -> None:
    """Refuse a response whose size or whose variation JAX's precision would lose."""
    if isinstance(values, jax.core.Tracer) or isinstance(weights, jax.core.Tracer):
        return
    floats = np.finfo(jnp.result_type(float))
    module = np if isinstance(values, np.ndarray) and isinstance(weights, np.ndarray) else jnp
    with jax.ensure_compile_time_eval():
        high, low = (
            sign * float(module.where(weights > 0, sign * values, -np.inf).max())
            for sign in (1, -1)
        )
    size = max(high, -low)
    if size and not float(floats.tiny) * _HEADROOM < size < float(floats.max) / _HEADROOM:
        raise ValueError(f"`{name}` must be rescaled: {size:g} is too extreme for {floats.dtype}.")
    if 0 < high - low < _FEWEST_STEPS * float(floats.eps) * size:
        raise ValueError(
            f"`{name}` must be centred: it spans only {high - low:g} around {high:g}, which "
            f"{floats.dtype} cannot resolve. Subtract one number from it and its predictions."
        )


def inverse_chances(treatment: Numbers, propensity: Numbers, weights: Numbers) -> Numbers:
    """1 / P(A | X) for the rows that count, taken before rounding can make a propensity 0 or 1."""
    given = treatment, propensity, weights
    module = np if all(isinstance(each, np.ndarray) for each in given) else jnp
    with jax.ensure_compile_time_eval():
        chance = module.where(treatment == 1, propensity, 1 - propensity)
        chance = module.where(weights > 0, chance, 1.0)
        if not isinstance(chance, jax.core.Tracer) and chance.min() < _LEAST_CHANCE:
            raise ValueError(
                f"`propensity` must give each row's own arm a chance of at least "
                f"{_LEAST_CHANCE:g}, not {float(chance.min()):g}."
            )
        return 1 / chance
