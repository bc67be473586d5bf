"""Fits in threads and in forks. A hang would stop the suite, so they run in a subprocess."""

import os
import subprocess
import sys

import pytest

import fwpolicy as fw

SCRIPT = r"""
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import fwpolicy as fw

study = fw.datasets.simulate("binary", 400)
X, arms = study.X, {"treatment": study.treatment, "outcome": study.outcome}
fit = partial(fw.fit, X, **arms, adverse=study.adverse, max_harm=0.1)
solve = partial(fw.solve, X, benefit=study.benefit, harm=study.harm, lambdas=1)
means = {name: X[:, :2] for name in ("outcome_means", "adverse_means")}
correct = partial(fw.correct, X, **arms, adverse=study.adverse, **means, propensity=0.5)
no_harm = partial(fw.fit_no_harm, X, **arms, max_harm=0.1)


def in_a_fork(job):
    child = multiprocessing.get_context("fork").Process(target=job, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def after_a_fit():
    assert (result.policy.predict_proba(X) == chances).all()
    assert result.with_limits(max_harm=0.05).harm.upper <= 0.05
    for job in (fit, partial(fit, rule="smooth"), no_harm, solve, correct):
        with pytest.raises(RuntimeError, match="spawn"):
            job()


in_a_fork(fit)
result = fit()
chances = result.policy.predict_proba(X)
in_a_fork(after_a_fit)
with ThreadPoolExecutor(4) as pool:
    assert all(gain == result.gain for gain in pool.map(lambda _: fit().gain, range(8)))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_fits_work_in_threads_and_in_forks_until_jax_has_started():
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_a_dependency_that_fails_to_import_is_not_taken_for_a_missing_name(monkeypatch):
    def fail(name):
        raise AttributeError("module 'jax' has no attribute 'gone'")

    monkeypatch.setattr(fw, "import_module", fail)
    with pytest.raises(ImportError, match="module 'jax' has no attribute 'gone'"):
        from fwpolicy import solve  # noqa: F401
    assert not hasattr(fw, "gone")
