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

import pandas as pd

from experiments.benchmark import cases
from experiments.markdown import table

_SMALL, _LARGE, _HUGE = 3_000, 100_000, 1_000_000
_WITH_CACHE = ", with JAX's cache filled"
_PREDICTS = ("predict", "scikit-learn's boosted predict")
_SMALL_ONLY = ("fit, smooth with targeting", "load", "report", *_PREDICTS)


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


def measure(folder: Path, huge: bool) -> dict[tuple[str, int, int], Timing]:
    study = cases.draw(_SMALL, 20, seed=1)
    cases.fit(study)().save(folder / cases.SAVED)
    frame = pd.DataFrame(study.X, columns=[f"x{i + 1}" for i in range(20)])
    frame.assign(**cases.roles(study)).to_csv(folder / cases.TABLE, index=False)

    plan = [(name, _SMALL, 10) for name in ("fit", "EconML")]
    plan += [(name, _SMALL, 20) for name in cases.CASES if name not in _PREDICTS]
    plan += [(name, _LARGE, 20) for name in cases.CASES if name not in _SMALL_ONLY]
    plan += [(name, rows, 20) for rows in (1, _HUGE) for name in _PREDICTS]
    plan += [("fit", _HUGE, 20)] * huge
    found = {}
    for case in plan:
        found[case] = time_case(*case, folder)
        print(case, found[case], file=sys.stderr, flush=True)
    cache = {"JAX_COMPILATION_CACHE_DIR": str(folder / "jax")}
    for _ in range(2):
        found["fit" + _WITH_CACHE, _SMALL, 10] = time_case("fit", _SMALL, 10, folder, **cache)

    file, out = str(folder / cases.TABLE), str(folder / "out")
    named = [f"--{role}={role}" for role in cases.roles(study)]
    fit = [
        "fit",
        file,
        *named,
        "--covariates=x1:x20",
        "--max-harm=0.05",
        f"--out={out}",
        "--overwrite",
    ]
    commands = {
        "fwpolicy --help": ["--help"],
        "fwpolicy fit": fit,
        "fwpolicy fit" + _WITH_CACHE: fit,
        "fwpolicy predict": ["predict", out, file, f"--out={out}.csv"],
    }
    return found | {
        (name, _SMALL, 20): time_command(each, folder) for name, each in commands.items()
    }


def ratios(found: dict[tuple[str, int, int], Timing]) -> list[tuple[str, str]]:
    def calls(slow: tuple[str, int, int], fast: tuple[str, int, int]) -> str:
        return f"{found[slow].call / found[fast].call:.1f}×"

    def faster(rows: int, columns: int) -> str:
        return calls(("EconML", rows, columns), ("fit", rows, columns))

    def process(name: str) -> str:
        return f"{found['EconML', _SMALL, 10].process / found[name, _SMALL, 10].process:.2f}×"

    lines = [
        ("EconML over `fit`, 3,000 × 10, compiled", faster(_SMALL, 10)),
        ("the same, 3,000 × 20", faster(_SMALL, 20)),
        ("the same, 100,000 × 20", faster(_LARGE, 20)),
        ("EconML over `fit`, whole process, first run", process("fit")),
        ("the same, later runs", process("fit" + _WITH_CACHE)),
        ("scikit-learn over `predict`, one row", calls(*((n, 1, 20) for n in _PREDICTS[::-1]))),
    ]
    if ("fit", _HUGE, 20) in found:
        lines.append(
            ("`fit`, 1,000,000 over 100,000 rows", calls(("fit", _HUGE, 20), ("fit", _LARGE, 20)))
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-huge", action="store_true", help="skip fit on a million rows")
    huge = not parser.parse_args().no_huge
    with TemporaryDirectory() as folder:
        found = measure(Path(folder), huge)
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
    print("\n" + table(["ratio", "measured"], ratios(found)))


if __name__ == "__main__":
    main()
