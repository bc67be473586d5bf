"""Share NumPy's work among the cores. Its loops release the interpreter's lock."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from threading import Lock, get_ident
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

_MOST_THREADS = 5  # Each holds its own working memory.
_FEWEST_ROWS, _USUAL_WIDTH = 10_000, 20

Item = TypeVar("Item")
Result = TypeVar("Result")


class _OneBlasThread:
    """BLAS's own threads only get in the way of ours, and of small products.

    Some libraries keep a limit for each thread, so each caller sets and restores its own. Others
    keep one for the process, which the last of overlapping calls must restore. threadpoolctl lets
    no other thread do that while the one that set it lives, so a short-lived thread sets it.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.depths: Counter[int] = Counter()
        self.own_limits: dict[int, ExitStack] = {}

    def __enter__(self) -> None:
        caller = get_ident()
        with self.lock:
            if not self.own_limits:
                self.limit = partial(ThreadpoolController().select(user_api="blas").limit, limits=1)
                self.shared_limit = _on_a_new_thread(self.limit)
            if not self.depths[caller]:
                self.own_limits[caller] = ExitStack()
                self.own_limits[caller].enter_context(self.limit())
            self.depths[caller] += 1

    def __exit__(self, *_: object) -> None:
        caller = get_ident()
        with self.lock:
            self.depths -= Counter([caller])
            if not self.depths[caller]:
                self.own_limits.pop(caller).close()
            if not self.own_limits:
                _on_a_new_thread(self.shared_limit.restore_original_limits)


def _on_a_new_thread(job: Callable[[], Result]) -> Result:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()


ONE_BLAS_THREAD = _OneBlasThread()


def threaded_size(features: np.ndarray) -> int:
    """A table's rows, with a wide table's counting for more."""
    return max(len(features), features.size // _USUAL_WIDTH)


def map_in_threads(job: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`job` of each item, in order, for a table of that many `rows`."""
    workers = min(os.cpu_count() or 1, _MOST_THREADS, len(items))
    if workers < 2 or rows < _FEWEST_ROWS:
        return [job(item) for item in items]
    with ONE_BLAS_THREAD, ThreadPoolExecutor(workers) as pool:
        return list(pool.map(job, items))
