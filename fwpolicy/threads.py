"""Share NumPy's work among the cores. Its loops release the interpreter's lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

from threadpoolctl import threadpool_limits

_MOST_THREADS = 5  # Each holds its own working memory.
_FEWEST_ROWS = 10_000

Item = TypeVar("Item")
Result = TypeVar("Result")


class _OneBlasThread:
    """BLAS's own threads only get in the way of ours, and of small products.

    The setting is the whole process's, so of calls that overlap, the last to end restores it.
    """

    def __init__(self) -> None:
        self.lock, self.users = Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limits = threadpool_limits(1, "blas")
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limits.restore_original_limits()


ONE_BLAS_THREAD = _OneBlasThread()


def map_in_threads(job: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`job` of each item, in order, for a table of that many `rows`."""
    workers = min(os.cpu_count() or 1, _MOST_THREADS, len(items))
    if workers < 2 or rows < _FEWEST_ROWS:
        return [job(item) for item in items]
    with ONE_BLAS_THREAD, ThreadPoolExecutor(workers) as pool:
        return list(pool.map(job, items))
