"""A one-sided score bound that stays valid with few events, heavy weights or a small arm."""

from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from fwpolicy.runtime.arrays import divide, floored, in_jax, namespace, repeat

_INTERVALS = 256


def margin(
    variance: Float[np.ndarray, "*batch"],
    noise: Float[np.ndarray, "*batch 2 2"],
    confidence: Float[np.ndarray, "#*batch"] | float,
    degrees_of_freedom: Float[np.ndarray, "#*batch"] | float,
) -> Float[np.ndarray, "*batch"]:
    """How far above its estimate a mean may lie.

    A plain normal bound uses the variance that was seen, which is smallest just when too few
    events were. This one uses the variance that the estimate would have if the bound were the
    truth. It tilts the data's law exponentially, making upward jumps more common and downward
    ones rarer, until the mean has moved by z of the tilted standard errors.

    `variance` is the estimate's. `noise[..., d, :]` is the part of it that the models expect from
    upward (d = 0) and downward (d = 1) jumps, with the absolute third moment of that part.
    """
    xp = namespace(variance, noise)
    z_squared = _t_quantile(degrees_of_freedom, confidence) ** 2
    # With no event seen, this gives the exact Poisson bound (the "rule of three" at 95%).
    discreteness = xp.maximum(z_squared, -np.log1p(-confidence))
    second = noise[..., 0]
    jump = noise[..., 1] / floored(second) * np.array([1, -1])
    expected = second.sum(axis=-1)
    variance = xp.maximum(variance, expected)
    # Variance beyond what the models expect is taken to come from the same kinds of jump.
    second = divide(second, expected[..., None], 0.5) * variance[..., None]
    scale = xp.sqrt(z_squared / floored(variance))

    def tilted(log_tilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tilt = scale * xp.exp(log_tilt)
        exponent = xp.minimum(jump * tilt[..., None], 60)
        more = xp.expm1(exponent)
        shift = tilt * (second * divide(abs(more), abs(exponent), 1)).sum(axis=-1)
        growth = xp.maximum((second * more).sum(axis=-1), 0)
        return shift, z_squared * variance + discreteness * growth

    def bisect(ends: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        low, high = ends
        middle = (low + high) / 2
        shift, squared_margin = tilted(middle)
        short = shift**2 < squared_margin
        return xp.where(short, middle, low), xp.where(short, high, middle)

    high = repeat(36, bisect, (xp.full_like(scale, -20.0), xp.full_like(scale, 5.0)))[1]
    return xp.sqrt(tilted(high)[1])


def _t_quantile(degrees: Any, confidence: Any) -> np.ndarray:
    """JAX lacks it, and reads a table. It is convex in 1 / `degrees`, so that errs upwards."""
    if not in_jax(degrees):
        return stdtrit(degrees, confidence)
    knots = np.arange(_INTERVALS + 1)
    table = stdtrit(_INTERVALS / knots.clip(1e-9), np.asarray(confidence)[..., None])
    return ((1 - abs(_INTERVALS / degrees[..., None] - knots)).clip(0) * table).sum(axis=-1)
