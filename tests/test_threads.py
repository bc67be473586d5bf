from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fwpolicy.threads import ONE_BLAS_THREAD, map_in_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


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


def test_results_keep_their_order_and_the_first_error_is_raised():
    assert map_in_threads(np.square, range(50), 10**6) == [i * i for i in range(50)]
    with pytest.raises(ValueError, match="'b'"):
        map_in_threads(int, ["1", "b", "c"], 10**6)
