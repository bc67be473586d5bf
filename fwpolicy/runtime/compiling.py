"""Compile a fit's functions quickly and early: compiling takes longer than a small fit does."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import jax

from fwpolicy.runtime.forks import refuse_if_forked


def quick_jit(function: Callable[..., Any]) -> jax.stages.Wrapped:
    """`function`, jitted. It cannot be called from inside another jitted function."""
    refuse_if_forked()
    return _jitted(function)


@cache
def _jitted(function: Callable[..., Any]) -> jax.stages.Wrapped:
    if jax.default_backend() != "cpu":
        return jax.jit(function)
    # The optimiser's higher levels lengthen the compiling, and make these functions no faster.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if jax.__version_info__ < (0, 11):  # Python 3.11's last JAX, whose newer emitters are slow.
        options["xla_cpu_use_fusion_emitters"] = False
    return jax.jit(function, compiler_options=options)


@contextmanager
def compiling(lowerings: Iterable[jax.stages.Lowered]) -> Iterator[None]:
    """Compile on other threads while the body runs. JAX keeps the results for the calls to come."""
    with ThreadPoolExecutor() as pool:
        for lowered in lowerings:
            pool.submit(lowered.compile)  # If this fails, so will the call, with the same error.
        yield
