"""JAX's threads do not survive a fork, so a child that used JAX would wait for them for ever."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_inherited = False


def _note_whether_jax_started() -> None:
    global _inherited
    # JAX has no public way to ask that does not also start it.
    _inherited = bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_note_whether_jax_started)


def refuse_if_forked() -> None:
    """Call before any work in JAX."""
    if _inherited:
        raise RuntimeError(
            "This process was forked after JAX had started, as a fit starts it, and JAX would hang "
            "here. Start workers with 'spawn': use multiprocessing.get_context('spawn'), or give "
            "that to ProcessPoolExecutor as mp_context."
        )


def needs_jax(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The same check as a decorator. Above `jax.jit`, it also runs once the program is compiled."""

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        refuse_if_forked()
        return function(*args, **kwargs)

    return checked
