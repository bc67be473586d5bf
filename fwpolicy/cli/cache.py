"""Keep JAX's compiled programs between runs: compiling takes longer than a small fit."""

import jax
from platformdirs import user_cache_path


def keep_compiled_programs() -> None:
    """Use the user's own cache folder, unless JAX has been given one or told to keep none."""
    settings = jax.config.values
    if settings["jax_compilation_cache_dir"] or not settings["jax_enable_compilation_cache"]:
        return
    folder = user_cache_path("fwpolicy", appauthor=False) / "jax"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)  # JAX runs what it finds here. This fails on another user's folder.
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
