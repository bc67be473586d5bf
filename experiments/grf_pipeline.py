"""The peer in R: two of grf's causal forests, a ratio rule, and a normal bound on its harm.

Rows are ranked by out-of-bag benefit over harm, and the cut is lowered for as long as the bound on
the doubly robust scores stays within the limit. Needs `Rscript` on the path, with grf.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.tables import Table


class Forests(NamedTuple):
    chance: np.ndarray
    benefit: np.ndarray
    process: float
    call: float
    """R's seconds in all, and from the first forest to the cut."""


@cache
def absence() -> str | None:
    """Why grf cannot be run, or None if it can."""
    if not shutil.which("Rscript"):
        return "Rscript is not on the path"
    tried = subprocess.run(["Rscript", "-e", "library(grf)"], capture_output=True)
    return "R lacks the package grf" if tried.returncode else None


def fit_grf(table: Table, people: Any, seed: int = 0, threads: int = 1) -> Forests:
    """Fit the table, and predict for `people`. With 0 `threads`, every core is used."""
    table = table.complete()
    both = pd.concat([pd.DataFrame(table.X), pd.DataFrame(people)], ignore_index=True)
    both = pd.get_dummies(both).astype(float)
    both.columns = [f"x{i}" for i in range(both.shape[1])]
    roles, rows = table.roles, len(table.X)
    if table.clusters is not None:
        roles["clusters"] = pd.factorize(table.clusters)[0] + 1
    with TemporaryDirectory() as name:
        both[:rows].assign(**roles).to_csv(Path(name, "study.csv"), index=False)
        both[rows:].to_csv(Path(name, "people.csv"), index=False)
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", *map(str, (script, name, table.max_harm, seed, threads))]
        start = perf_counter()
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        seconds = perf_counter() - start, float(printed)
        found = pd.read_csv(Path(name, "found.csv"))
    return Forests(found.chance.to_numpy(float), found.benefit.to_numpy(), *seconds)
