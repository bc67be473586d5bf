"""Simulated studies that come with their true benefit and harm. None of them is real data."""

from types import MappingProxyType
from typing import Any

from fwpolicy.datasets.benchmarks import BENCHMARKS
from fwpolicy.datasets.hard_cases import HARD_CASES
from fwpolicy.datasets.ivf import IVF_STUDIES
from fwpolicy.datasets.scenario import BERNOULLI, NORMAL, Noise, Scenario, Simulation, by_arm

__all__ = [
    "BERNOULLI",
    "NORMAL",
    "SCENARIOS",
    "Noise",
    "Scenario",
    "Simulation",
    "by_arm",
    "simulate",
]

SCENARIOS = MappingProxyType(BENCHMARKS | HARD_CASES | IVF_STUDIES)


def simulate(name: str, n: int | None = None, seed: int = 0, *, key: Any = None) -> Simulation:
    """Draw a study from the scenario `name` of `SCENARIOS`, with `n` rows or its default size.

    A JAX `key` stands in for the seed, and gives a pytree of JAX arrays.
    """
    if name not in SCENARIOS:
        raise ValueError(f"name must be one of {', '.join(SCENARIOS)}; not {name!r}.")
    return SCENARIOS[name].draw(n, seed, key=key)
