"""Checks of what a user passes to `correct`: shapes always, values unless they are being traced."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


class Rule(NamedTuple):
    """What every value must be, in words and as a test."""

    words: str
    holds: Callable[[Any], Any]


FINITE = Rule("finite", np.isfinite)
FINITE_OR_MISSING = Rule("finite or NaN", lambda values: ~np.isinf(values))
BINARY = Rule("0 or 1", lambda values: (values == 0) | (values == 1))
UNIT = Rule("between 0 and 1", lambda values: (values >= 0) & (values <= 1))
CHANCE = Rule("strictly between 0 and 1", lambda values: (values > 0) & (values < 1))
WEIGHT = Rule("finite and at least 0", lambda values: np.isfinite(values) & (values >= 0))
FOLD = Rule(
    "whole and at least 0", lambda values: WEIGHT.holds(values) & (values == values.round())
)


def checked(name: str, given: Any, rule: Rule, *shapes: tuple[int, ...]) -> Array:
    """Return `given` as floats, if it keeps the rule and has one of the shapes (if any)."""
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given))
    try:
        values: Any = jnp.asarray(given, float) if traced else np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`{name}` must hold only numbers: {error}") from None
    if shapes and values.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"`{name}` must have shape {wanted} to match `X`, not {values.shape}.")
    if not traced and (bad := values[~rule.holds(values)]).size:
        raise ValueError(
            f"Every value of `{name}` must be {rule.words}, "
            f"but {bad.size} of {values.size} fail; the first is {bad[0]:g}."
        )
    with jax.ensure_compile_time_eval():
        return jnp.asarray(values, float)


def check_both_arms(treatment: Array, weights: Array) -> None:
    """Refuse a study in which one arm has no row that counts."""
    if isinstance(treatment, jax.core.Tracer) or isinstance(weights, jax.core.Tracer):
        return
    if len(np.unique(np.asarray(treatment)[np.asarray(weights) > 0])) < 2:
        raise ValueError(
            "`treatment` must hold both arms, 0 and 1, in rows with positive `weights`."
        )
