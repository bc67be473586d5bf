"""Time every public entry in a process of its own, and print Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from experiments.benchmark import cases
from experiments.markdown import table

_SMALL, _LARGE, _HUGE = 3_000, 100_000, 1_000_000
_WITH_CACHE = ", with JAX's cache filled"
_PREDICTS = ("predict", "scikit-learn's boosted predict")
_SMALL_ONLY = ("fit, smooth with targeting", "load", "report", *_PREDICTS)
_TURNS = 9

Case = tuple[str, int, int]


class Timing(NamedTuple):
    process: float
    call: float | None
    peak: float | None


def _run(arguments: list[str], **variables: str) -> tuple[float, str]:
    inherited = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    start = time.time()
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        env=inherited | variables,
        stdout=subprocess.PIPE,
        check=True,
    )
    return start, done.stdout.decode()


def time_case(name: str, rows: int, columns: int, folder: Path, **variables: str) -> Timing:
    start, printed = _run([cases.__name__, name, str(rows), str(columns), str(folder)], **variables)
    found = json.loads(printed.splitlines()[-1])
    return Timing(found["ended"] - start, found["call"], found["peak"])


def time_command(arguments: list[str], folder: Path) -> Timing:
    start, _ = _run(["fwpolicy", *arguments], XDG_CACHE_HOME=str(folder / "cache"))
    return Timing(time.time() - start, None, None)


def time_starts(folder: Path) -> dict[Case, Timing]:
    """The small fit's processes, by their medians. They take turns, since single runs vary much."""
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(folder / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    time_case("fit", _SMALL, 10, folder, **cache)
    kinds = {"fit": ("fit", {}), "fit" + _WITH_CACHE: ("fit", cache), "EconML": ("EconML", {})}
    runs = [
        [time_case(name, _SMALL, 10, folder, **variables) for name, variables in kinds.values()]
        for _ in range(_TURNS)
    ]
    medians = zip(kinds, np.median(runs, axis=0), strict=True)
    return {(kind, _SMALL, 10): Timing(*each) for kind, each in medians}


def time_cases(folder: Path, huge: bool) -> dict[Case, Timing]:
    cases.fit(cases.draw(_SMALL, 20, seed=1))().save(folder / cases.SAVED)
    plan = [(name, _SMALL, 20) for name in cases.CASES if name not in _PREDICTS]
    plan += [(name, _LARGE, 20) for name in cases.CASES if name not in _SMALL_ONLY]
    plan += [(name, rows, 20) for rows in (1, _HUGE) for name in _PREDICTS]
    plan += [("fit", _HUGE, 20)] * huge
    return {case: time_case(*case, folder) for case in tqdm(plan, disable=None)}


def time_commands(folder: Path, rows: int) -> dict[Case, Timing]:
    folder = folder / f"commands-{rows}"
    folder.mkdir()
    study, file, out = cases.draw(rows, 20, seed=1), str(folder / "study.csv"), str(folder / "out")
    frame = pd.DataFrame(study.X, columns=[f"x{i + 1}" for i in range(20)])
    frame.assign(**cases.roles(study)).to_csv(file, index=False)
    named = [*(f"--{role}={role}" for role in cases.roles(study)), "--covariates=x1:x20"]
    fit = ["fit", file, *named, "--max-harm=0.05", f"--out={out}", "--overwrite"]
    commands = {"fwpolicy --help": ["--help"]} if rows == _SMALL else {}
    commands |= {
        "fwpolicy fit": fit,
        "fwpolicy fit" + _WITH_CACHE: fit,
        "fwpolicy predict": ["predict", out, file, f"--out={out}.csv"],
    }
    return {(name, rows, 20): time_command(each, folder) for name, each in commands.items()}


def start_ratios(found: dict[Case, Timing]) -> list[tuple[str, str]]:
    first, later, peer = (found[n, _SMALL, 10] for n in ("fit", "fit" + _WITH_CACHE, "EconML"))
    return [
        ("EconML over `fit`, 3,000 × 10, whole process", f"{peer.process / first.process:.2f}×"),
        ("the same" + _WITH_CACHE, f"{peer.process / later.process:.2f}×"),
        ("the same, compiled", f"{peer.call / first.call:.1f}×"),
    ]


def call_ratios(found: dict[Case, Timing]) -> list[tuple[str, str]]:
    pairs = [(("EconML", rows, 20), ("fit", rows, 20)) for rows in (_SMALL, _LARGE)]
    pairs += [((_PREDICTS[1], rows, 20), (_PREDICTS[0], rows, 20)) for rows in (1, _HUGE)]
    pairs += [(("fit, censored", rows, 20), ("fit", rows, 20)) for rows in (_SMALL, _LARGE)]
    pairs += [(("fit", _HUGE, 20), ("fit", _LARGE, 20))]
    return [
        (
            " over ".join(f"{name} at {rows:,} × {columns}" for name, rows, columns in (a, b)),
            f"{found[a].call / found[b].call:.1f}×",
        )
        for a, b in pairs
        if a in found
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-huge", action="store_true", help="skip fit on a million rows")
    parser.add_argument("--starts", action="store_true", help="time only the small fit's process")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        found = time_starts(folder)
        if not options.starts:
            found |= time_cases(folder, huge=not options.no_huge)
            found |= time_commands(folder, _SMALL) | time_commands(folder, _LARGE)
    rows = [
        [
            name,
            f"{n:,} × {d}",
            f"{each.process:.1f}",
            "" if each.call is None else f"{each.call:.3g}",
            "" if each.peak is None else f"{each.peak / 2**30:.2f}",
        ]
        for (name, n, d), each in found.items()
    ]
    print(table(["entry", "input", "whole process (s)", "a later call (s)", "peak (GiB)"], rows))
    print("\n" + table(["ratio", "measured"], start_ratios(found) + call_ratios(found)))


if __name__ == "__main__":
    main()
