"""Compile a fit's functions quickly and early: compiling takes longer than a small fit does."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import equinox as eqx
import jax

from fwpolicy.runtime.forks import refuse_if_forked


def quick_jit(function: Callable[..., Any]) -> jax.stages.Wrapped:
    """`function`, jitted. It cannot be called from inside another jitted function."""
    refuse_if_forked()
    return _jitted(function)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, jitted in its arrays. Only outside a caller's trace can it compile quickly."""

    def call(*arguments: Any) -> Any:
        return _filter_jitted(function, is_traced(jax.tree.leaves(arguments)))(*arguments)

    return call


def is_traced(values: Iterable[Any]) -> bool:
    """Whether any of these is traced, or a `jit` is under way, where even a constant is."""
    return any(isinstance(each, jax.core.Tracer) for each in (*values, jax.device_put(0)))


@cache
def _jitted(function: Callable[..., Any]) -> jax.stages.Wrapped:
    return jax.jit(function, **_quick_options())


@cache
def _filter_jitted(function: Callable[..., Any], nested: bool) -> Callable[..., Any]:
    return eqx.filter_jit(function, **({} if nested else _quick_options()))


def _quick_options() -> dict[str, Any]:
    if jax.default_backend() != "cpu":
        return {}
    # The optimiser's higher levels lengthen the compiling, and make these functions no faster.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if jax.__version_info__ < (0, 11):  # Python 3.11's last JAX, whose newer emitters are slow.
        options["xla_cpu_use_fusion_emitters"] = False
    return {"compiler_options": options}


def refuse_if_traced(name: str, arguments: Mapping[str, Any]) -> None:
    """Call first in a function that needs concrete values."""
    refuse_if_forked()
    given = list(arguments.values())
    given += [part for each in given if isinstance(each, dict) for part in each.values()]
    if is_traced(given):
        raise TypeError(
            f"{name} cannot run under jax.jit, jax.vmap or another transformation. Use "
            "fwpolicy.learn, which takes a key and arrays and returns a pytree."
        )


@contextmanager
def compiling(lowerings: Iterable[jax.stages.Lowered]) -> Iterator[None]:
    """Compile on other threads while the body runs. JAX keeps the results for the calls to come."""
    with ThreadPoolExecutor() as pool:
        for lowered in lowerings:
            pool.submit(lowered.compile)  # If this fails, so will the call, with the same error.
        yield
