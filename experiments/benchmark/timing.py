"""Time one call, or one command, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from experiments.benchmark import cases
from experiments.tables import Table


class Timing(NamedTuple):
    """Seconds from launch to the end of the first call, and for a later one. `peak` is in bytes."""

    shape: tuple[int, int]
    process: float
    call: float | None = None
    peak: float | None = None


def time_case(name: str, source: str, folder: Path, *flags: str, **variables: str) -> Timing:
    """`source` is as `cases.main` takes it."""
    start, printed = _run([cases.__name__, name, source, str(folder), *flags], **variables)
    found = json.loads(printed.splitlines()[-1])
    return Timing(tuple(found["shape"]), found["ended"] - start, found["call"], found["peak"])


def time_command(arguments: list[str], shape: tuple[int, int], cache: Path) -> Timing:
    start, _ = _run(["fwpolicy", *arguments], XDG_CACHE_HOME=str(cache))
    return Timing(shape, time.time() - start)


def write_study(table: Table, file: Path, out: Path) -> list[str]:
    """Write the table as a user would have it, and return the command that fits it."""
    table.X.assign(**table.roles).to_csv(file, index=False)
    roles = [f"--{role}={role}" for role in table.roles]
    options = [f"--covariates={table.X.columns[0]}:{table.X.columns[-1]}", f"--out={out}"]
    return ["fit", str(file), *roles, *options, f"--max-harm={table.max_harm}", "--overwrite"]


def _run(arguments: list[str], **variables: str) -> tuple[float, str]:
    inherited = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    start = time.time()
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        env=inherited | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"python -m {' '.join(arguments)} failed:\n{done.stderr}")
    return start, done.stdout
