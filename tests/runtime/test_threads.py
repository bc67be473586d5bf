from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Barrier, BrokenBarrierError

import jax
import matplotlib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fwpolicy as fw
from fwpolicy.policies.fold_sieve import lower_sieve
from fwpolicy.policies.projection import lower_projection
from fwpolicy.report.export import export
from fwpolicy.runtime.threads import ONE_BLAS_THREAD, map_in_threads
from fwpolicy.steps import Criterion, Problem

PROBLEM = Problem({"gain": Criterion("outcome"), "harm": Criterion("adverse")}, {"harm": 0.1})


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def set_blas_threads(count):
    """From a thread that then ends, so that none has a claim on the setting."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(threadpool_limits, count, "blas").result()


def test_overlapping_calls_leave_blas_as_it_was():
    if not blas_threads():
        pytest.skip("this BLAS has no threads to set")
    with threadpool_limits(2, "blas"):
        first, second = ExitStack(), ExitStack()
        first.enter_context(ONE_BLAS_THREAD)
        second.enter_context(ONE_BLAS_THREAD)
        first.close()
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == {2}


@pytest.mark.parametrize("ends_first", [0, 1])
def test_calls_that_overlap_in_two_threads_leave_blas_as_it_was(ends_first):
    before = max(blas_threads(), default=1)
    set_blas_threads(2)
    try:
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no setting for the whole process")
        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
            callers = [one, other]
            for caller in callers:
                caller.submit(ONE_BLAS_THREAD.__enter__).result()
            callers.pop(ends_first).submit(ONE_BLAS_THREAD.__exit__).result()
            during = blas_threads()
            callers.pop().submit(ONE_BLAS_THREAD.__exit__).result()
            assert (during, blas_threads()) == ({1}, {2})
    finally:
        set_blas_threads(before)


def lower_batch_of_solves():
    def solve(x):
        return fw.solve(x[:, None], benefit=x, harm=x, lambdas=1.0).risk

    return jax.jit(jax.vmap(solve)).lower(np.ones((3, 50)))


@pytest.mark.parametrize(
    "lower",
    [
        lambda: lower_projection(400, 4, 5, PROBLEM, 1),
        lambda: lower_sieve(400, 4, 5),
        lower_batch_of_solves,
    ],
    ids=["projection", "sieve", "solve"],
)
def test_lapack_never_gets_a_batch(lower):
    """With one, programs deadlock, but only if as many run at once as the machine has cores."""
    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU calls LAPACK")
    calls = [line for line in lower().as_text().splitlines() if "custom_call @lapack" in line]
    assert calls
    for call in calls:
        assert call.split(" : (tensor<")[1].split(">")[0].count("x") == 2, call


def test_results_keep_their_order_and_the_first_error_is_raised():
    assert map_in_threads(np.square, range(50), 10**6) == [i * i for i in range(50)]
    with pytest.raises(ValueError, match="'b'"):
        map_in_threads(int, ["1", "b", "c"], 10**6)


def test_figures_take_turns_with_matplotlibs_settings():
    before, both, overlaps = matplotlib.rcParams["svg.fonttype"], Barrier(2), []

    class Slow:
        def savefig(self, *_, **__):
            with suppress(BrokenBarrierError):
                overlaps.append(both.wait(0.2))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(export, [Slow(), Slow()], ["svg", "svg"]))
    assert not overlaps
    assert matplotlib.rcParams["svg.fonttype"] == before
