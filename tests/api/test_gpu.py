"""A GPU gives the CPU's answers. These skip where there is none."""

import jax
import numpy as np
import pytest

import fwpolicy as fw

pytestmark = pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
STUDY = fw.datasets.simulate("linear", n=3000)
ROLES = {name: getattr(STUDY, name) for name in ("treatment", "outcome", "adverse")}


def on_both(work):
    with jax.default_device(jax.devices("cpu")[0]):
        on_cpu = work()
    return on_cpu, work()


def test_solve():
    grid = {"lambdas": np.arange(1, 9), "betas": [0, 0.5]}
    cpu, gpu = on_both(lambda: fw.solve(STUDY.X, benefit=STUDY.benefit, harm=STUDY.harm, **grid))
    np.testing.assert_allclose(gpu.lagrangian, cpu.lagrangian, atol=1e-3)


def test_correct():
    means = np.full((3000, 2), 0.4)
    models = {"outcome_means": means, "adverse_means": means, "propensity": STUDY.propensity}
    cpu, gpu = on_both(lambda: fw.correct(STUDY.X, **ROLES, **models))
    np.testing.assert_allclose(gpu.harm, cpu.harm, atol=1e-3)


def test_fit():
    cpu, gpu = on_both(lambda: fw.fit(STUDY.X, **ROLES, max_harm=0.1))
    assert np.mean(gpu.policy.predict(STUDY.X) != cpu.policy.predict(STUDY.X)) < 0.03
    assert gpu.harm.upper <= 0.1
