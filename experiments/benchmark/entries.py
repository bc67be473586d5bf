"""Everything that can be timed, by a name of the form INPUT/ENTRY."""

import pickle
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import grf_pipeline
from experiments.benchmark import cases
from experiments.benchmark.real import TABLES, Absent
from experiments.benchmark.timing import Timing, time_case, time_command, write_study
from experiments.tables import Table

SIZES = {"3k": 3_000, "100k": 100_000, "1": 1, "1m": 1_000_000}
PREDICTS = ("predict", "scikit-learn's boosted predict")
_SMALL_ONLY = ("fit, smooth with targeting", "load", "report", *PREDICTS)
_STARTS = ("fit", "fit-cached", "econml")
_TURNS = 5


def slug(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower().replace("'s", "")))


class Entries:
    """Inputs are made in `folder` when an entry first needs them. `data` is as `--data`."""

    def __init__(self, folder: Path, data: Path | None) -> None:
        self.folder, self.data = folder, data
        self.table, self.saved = cache(self._table), cache(self._saved)
        self.starts, self.first_command = cache(self._starts), cache(self._first_command)

    def __iter__(self) -> Iterator[tuple[str, Callable[[], Timing]]]:
        for name in TABLES:
            yield f"{name}/fit", partial(self._real, name, cases.TABLE)
            yield f"{name}/econml", partial(self._real, name, "EconML")
            yield f"{name}/grf", partial(self._grf, name)
            yield from self._commands(name)
        for kind in _STARTS:
            yield f"start/{kind}", lambda kind=kind: self.starts()[kind]
        yield "start/cli-help", partial(time_command, ["--help"], (0, 0), self.folder)
        planned = {
            "3k": [name for name in cases.CASES if name not in PREDICTS],
            "100k": [name for name in cases.CASES if name not in _SMALL_ONLY],
            "1": PREDICTS,
            "1m": (*PREDICTS, "fit"),
        }
        for size, names in planned.items():
            for name in names:
                yield f"{size}/{slug(name)}", partial(self._simulated, name, SIZES[size])
        yield from self._commands("3k")
        yield from self._commands("100k")

    def _commands(self, name: str) -> Iterator[tuple[str, Callable[[], Timing]]]:
        def later(command: Callable[[list[str]], list[str]]) -> Timing:
            fit, first = self.first_command(name)
            return time_command(command(fit), first.shape, self.folder / f"{name}-cache")

        out = self.folder / name
        predict = ["predict", str(out), f"{out}.csv", f"--out={out}-arms.csv", "--seed=0"]
        yield f"{name}/cli-fit", lambda: self.first_command(name)[1]
        yield f"{name}/cli-fit-cached", partial(later, lambda fit: fit)
        yield f"{name}/cli-predict", partial(later, lambda fit: predict)

    def _first_command(self, name: str) -> tuple[list[str], Timing]:
        table = self.table(name)
        fit = write_study(table, self.folder / f"{name}.csv", self.folder / name)
        return fit, time_command(fit, table.X.shape, self.folder / f"{name}-cache")

    def _table(self, name: str) -> Table:
        if name in TABLES:
            return TABLES[name](self.data)
        study = cases.draw(SIZES[name], 20, seed=1)
        return Table(pd.DataFrame(study.X).add_prefix("x"), **cases.roles(study), max_harm=0.05)

    def _real(self, name: str, case: str) -> Timing:
        table, file = self.table(name), self.folder / f"{name}.pickle"
        file.write_bytes(pickle.dumps(table.complete() if case == "EconML" else table))
        return time_case(case, str(file), self.folder)

    def _grf(self, name: str) -> Timing:
        if reason := grf_pipeline.absence():
            raise Absent(reason)
        table = self.table(name).complete()
        found = grf_pipeline.fit_grf(table, table.X[:1], threads=0)
        return Timing(table.X.shape, found.process, found.call)

    def _saved(self) -> None:
        cases.fit(cases.draw(SIZES["3k"], 20, seed=1))().save(self.folder / cases.SAVED)

    def _simulated(self, name: str, rows: int) -> Timing:
        self.saved()
        return time_case(name, f"{rows}x20", self.folder)

    def _starts(self) -> dict[str, Timing]:
        """The small fit's processes, by their medians. They take turns, as single runs vary."""
        cached = {
            "JAX_COMPILATION_CACHE_DIR": str(self.folder / "jax"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        fit, peer = (
            partial(time_case, name, "3000x10", self.folder, cases.ONCE)
            for name in ("fit", "EconML")
        )
        shape = fit(**cached).shape
        runs = [[fit().process, fit(**cached).process, peer().process] for _ in range(_TURNS)]
        medians = zip(_STARTS, np.median(runs, axis=0), strict=True)
        return {kind: Timing(shape, seconds) for kind, seconds in medians}
