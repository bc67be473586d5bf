import os
import tempfile

import pytest
from hypothesis import settings

import fwpolicy as fw

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Workers and subprocesses inherit these: one thread each, and programs compiled once for the run.
_cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _cache.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture(scope="module", params=["fit", "fit_no_harm"])
def either_fit(request):
    """Each of the two fits, called with the arguments of `fit`."""
    if request.param == "fit":
        return fw.fit
    return lambda X, adverse, **arguments: fw.fit_no_harm(X, **arguments)
