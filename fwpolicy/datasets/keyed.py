"""Draw a scenario from a JAX key."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray


class KeyedGenerator:
    """The methods of NumPy's generator that scenarios use. Each draw splits the key."""

    def __init__(self, key: PRNGKeyArray) -> None:
        self.key = key

    def random(self, size: tuple[int, ...]) -> Array:
        return jax.random.uniform(self._split(), size)

    def standard_normal(self, size: tuple[int, ...]) -> Array:
        return jax.random.normal(self._split(), size)

    def normal(self, mean: Array) -> Array:
        return mean + self.standard_normal(mean.shape)

    def binomial(self, trials: int, chance: Array) -> Array:
        return (self.random((trials, *chance.shape)) < chance).sum(axis=0)

    def multinomial(self, trials: int, chances: Array) -> Array:
        ends = chances.cumsum(axis=-1)[..., :-1]
        drawn = (ends <= self.random((trials, *chances.shape[:-1], 1))).sum(axis=-1)
        return (drawn[..., None] == jnp.arange(chances.shape[-1])).sum(axis=0)

    def _split(self) -> PRNGKeyArray:
        self.key, drawn = jax.random.split(self.key)
        return drawn
