"""What only `correct` asks of its arguments. Values that are being traced go unchecked."""

import jax
import jax.numpy as jnp
import numpy as np

from fwpolicy.frank_wolfe.inputs import NON_NEGATIVE, Domain, Numbers, array_module

_LEAST_CHANCE = 1e-12
_HEADROOM = 1e4  # between a response's size and the ends of its precision's range
_FEWEST_STEPS = 100  # of rounding, across the range of a response that varies


FINITE_OR_MISSING = Domain("finite or NaN", lambda values: abs(values) != np.inf)
BINARY = Domain("0 or 1", lambda values: (values == 0) | (values == 1))
UNIT = Domain("between 0 and 1", lambda values: (values >= 0) & (values <= 1))
CHANCE = Domain("strictly between 0 and 1", lambda values: (values > 0) & (values < 1))
FOLD = Domain(
    "whole and at least 0", lambda values: NON_NEGATIVE.holds(values) & (values == values.round())
)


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
    module = array_module(values, weights)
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


def inverse_propensity(treatment: Numbers, propensity: Numbers, weights: Numbers) -> Numbers:
    """1 / P(A | X) for the rows that count, taken before rounding can make a propensity 0 or 1."""
    module = array_module(treatment, propensity, weights)
    with jax.ensure_compile_time_eval():
        chance = module.where(treatment == 1, propensity, 1 - propensity)
        chance = module.where(weights > 0, chance, 1.0)
        if not isinstance(chance, jax.core.Tracer) and chance.min() < _LEAST_CHANCE:
            raise ValueError(
                f"`propensity` must give each row's own arm a chance of at least "
                f"{_LEAST_CHANCE:g}, not {float(chance.min()):g}."
            )
        return 1 / chance
