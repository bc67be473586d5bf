"""Share NumPy's work among the cores. Its loops release the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

_MOST_THREADS = 5  # Each holds its own working memory.
_FEWEST_ROWS = 10_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(job: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`job` of each item, in order, for a table of that many `rows`."""
    workers = min(os.cpu_count() or 1, _MOST_THREADS, len(items))
    if workers < 2 or rows < _FEWEST_ROWS:
        return [job(item) for item in items]
    # BLAS's own threads would only get in the way.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(job, items))
