"""Run a task on many draws, in parallel, and resume after an interruption.

The cache holds one line of JSON for each finished job. It knows nothing of the code that made it:
after changing a task or a scenario, delete the file or choose another name.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from tqdm import tqdm

Job: TypeAlias = tuple[str, int]
Rows: TypeAlias = list[dict[str, Any]]
Task: TypeAlias = Callable[[str, int], Rows]

CACHE = Path(__file__).parent / "cache"
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",  # joblib, and through it LightGBM's default
    "PJRT_NPROC",  # XLA
)


def draws(scenarios: Iterable[str], seeds: Iterable[int]) -> list[Job]:
    """Every scenario with every seed, seed by seed, so that a partial run covers all scenarios."""
    return [(scenario, seed) for seed, scenario in product(seeds, scenarios)]


def run(
    name: str, task: Task, jobs: Iterable[Job], workers: int = 1, *, cache: Path = CACHE
) -> pd.DataFrame:
    """The rows of `task(scenario, seed)` for each job, computing those not yet cached as `name`.

    `task` must be a top-level function, and a script that calls this needs a `__main__` guard,
    because each worker is a fresh process. Rows gain the columns `scenario` and `seed`, and come
    in the order of `jobs`. If a task raises, so does this, and the jobs recorded so far are kept.
    """
    jobs = list(dict.fromkeys((scenario, int(seed)) for scenario, seed in jobs))
    path = cache / f"{name}.jsonl"
    finished = _read(path)
    if pending := [job for job in jobs if job not in finished]:
        with (
            _single_threaded_pool(workers) as pool,
            tqdm(desc=name, total=len(jobs), initial=len(jobs) - len(pending), disable=None) as bar,
        ):
            futures = {pool.submit(task, *job): job for job in pending}
            for future in as_completed(futures):
                if error := future.exception():
                    error.add_note(f"while running {name} on {futures[future]}")
                _append(path, futures[future], future.result())
                bar.update()
        finished = _read(path)
    return _table({job: finished[job] for job in jobs})


def load(name: str, *, cache: Path = CACHE) -> pd.DataFrame:
    """Every row cached as `name` so far, even while a run is still adding to it."""
    return _table(_read(cache / f"{name}.jsonl"))


@contextmanager
def _single_threaded_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    # A worker imports NumPy before any initialiser runs, so it has to inherit these settings.
    pool = ProcessPoolExecutor(workers, mp_context=get_context("spawn"))
    before = {key: os.environ[key] for key in _THREAD_COUNTS if key in os.environ}
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        for key in _THREAD_COUNTS:
            del os.environ[key]
        os.environ.update(before)


def _read(path: Path) -> dict[Job, Rows]:
    finished = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        with suppress(json.JSONDecodeError):  # A torn line's job simply runs again.
            record = json.loads(line)
            finished[record["scenario"], record["seed"]] = record["rows"]
    return finished


def _append(path: Path, job: Job, rows: Rows) -> None:
    record = {"scenario": job[0], "seed": job[1], "rows": rows}
    line = json.dumps(record, default=lambda array: array.tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("\n" + line)  # The newline comes first, to close off a torn line.


def _table(finished: dict[Job, Rows]) -> pd.DataFrame:
    return pd.DataFrame(
        {"scenario": scenario, "seed": seed} | row
        for (scenario, seed), rows in finished.items()
        for row in rows
    )
