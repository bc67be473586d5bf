"""Checks of what a user passes to `correct`: shapes always, values unless they are being traced."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fwpolicy.frank_wolfe.inputs import Numbers


class Rule(NamedTuple):
    """What every value must be, in words and as a test."""

    words: str
    holds: Callable[[Any], Any]


FINITE = Rule("finite", lambda values: abs(values) < np.inf)
FINITE_OR_MISSING = Rule("finite or NaN", lambda values: abs(values) != np.inf)
BINARY = Rule("0 or 1", lambda values: (values == 0) | (values == 1))
UNIT = Rule("between 0 and 1", lambda values: (values >= 0) & (values <= 1))
CHANCE = Rule("strictly between 0 and 1", lambda values: (values > 0) & (values < 1))
WEIGHT = Rule("finite and at least 0", lambda values: (values >= 0) & (values < np.inf))
FOLD = Rule(
    "whole and at least 0", lambda values: WEIGHT.holds(values) & (values == values.round())
)


def checked(name: str, given: Any, rule: Rule, *shapes: tuple[int, ...]) -> Numbers:
    """Return `given` as floats, if it keeps the rule and has one of the shapes (if any)."""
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
        return values.astype(jnp.result_type(float))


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
