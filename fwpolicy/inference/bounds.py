"""A one-sided score bound that stays valid with few events, heavy weights or a small arm."""

import numpy as np
from jaxtyping import Float
from scipy.special import exprel, stdtrit


def margin(
    variance: Float[np.ndarray, "*batch"],
    noise: Float[np.ndarray, "*batch 2 2"],
    confidence: float,
    degrees_of_freedom: float,
) -> Float[np.ndarray, "*batch"]:
    """How far above its estimate a mean may lie.

    A plain normal bound uses the variance that was seen, which is smallest just when too few
    events were. This one uses the variance that the estimate would have if the bound were the
    truth. It tilts the data's law exponentially, making upward jumps more common and downward
    ones rarer, until the mean has moved by z of the tilted standard errors.

    `variance` is the estimate's. `noise[..., d, :]` is the part of it that the models expect from
    upward (d = 0) and downward (d = 1) jumps, with the absolute third moment of that part.
    """
    z_squared = stdtrit(degrees_of_freedom, confidence) ** 2
    # With no event seen, this gives the exact Poisson bound (the "rule of three" at 95%).
    discreteness = np.maximum(z_squared, -np.log1p(-confidence))
    second = noise[..., 0]
    jump = noise[..., 1] / np.maximum(second, 1e-300) * [1, -1]
    expected = second.sum(axis=-1)
    variance = np.maximum(variance, expected)
    # Variance beyond what the models expect is taken to come from the same kinds of jump.
    shares = np.where(expected[..., None] > 0, second / expected.clip(1e-300)[..., None], 0.5)
    second = shares * variance[..., None]

    def tilted(tilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exponent = np.minimum(jump * tilt[..., None], 60)
        shift = tilt * (second * exprel(exponent)).sum(axis=-1)
        growth = np.maximum((second * np.expm1(exponent)).sum(axis=-1), 0)
        return shift, z_squared * variance + discreteness * growth

    scale = np.sqrt(z_squared / np.maximum(variance, 1e-300))
    low, high = np.full_like(scale, -20.0), np.full_like(scale, 5.0)
    for _ in range(36):
        middle = (low + high) / 2
        shift, squared_margin = tilted(scale * np.exp(middle))
        short = shift**2 < squared_margin
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.sqrt(tilted(scale * np.exp(high))[1])
