"""Whole programs, which take up to a minute each to compile. Set FWPOLICY_SLOW=1 to run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import fwpolicy as fw

pytestmark = pytest.mark.skipif(not os.environ.get("FWPOLICY_SLOW"), reason="slow to compile")

SHARDED = """
import sys

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

import fwpolicy as fw

study = fw.datasets.simulate("linear", n=1000)
whole = [np.float32(each) for each in (study.X, study.treatment, study.outcome, study.adverse)]
rows = NamedSharding(jax.make_mesh((4,), ("rows",)), PartitionSpec("rows"))


def learn(X, a, y, xi):
    learned = fw.learn(jax.random.key(0), X, treatment=a, outcome=y, adverse=xi, max_harm=0.1)
    return np.asarray(learned.predict_proba(X))[:, 1], float(learned.harm.upper)


(sharded, upper), (alone, _) = learn(*jax.device_put(whole, rows)), learn(*whole)
assert 0.09 < upper <= 0.1 and abs(sharded - alone).mean() < 0.03
assert not {"pandas", "sklearn"} & set(sys.modules)
"""


def test_sharded_rows_give_the_same_policy_without_pandas():
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    devices["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    done = subprocess.run(
        [sys.executable, "-c", SHARDED], env=os.environ | devices, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_monte_carlo_study_traces_with_no_callback():
    def one_study(key):
        study = fw.datasets.simulate("binary", n=1000, key=key)
        roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}
        learned = jax.vmap(lambda most: fw.learn(key, study.X, **roles, max_harm=most))(limits)
        return learned, jax.vmap(lambda one: one.predict_proba(study.X))(learned)

    keys, limits = jax.random.split(jax.random.key(0), 3), np.array([0.05, 0.1])
    traced = jax.jit(lambda keys: jax.lax.map(one_study, keys)).trace(keys)
    learned, chances = traced.out_info
    assert learned.harm.upper.shape == (3, 2) and chances.shape == (3, 2, 1000, 2)
    assert not traced.jaxpr.effects and "callback" not in str(traced.jaxpr)


def test_the_manuals_monte_carlo_study_keeps_its_promise():
    text, page = (Path(__file__).parents[2] / "docs" / "research.md").read_text("utf-8"), {}
    exec(re.findall(r"^```py\n(.*?)^```", text, re.MULTILINE | re.DOTALL)[-1], page)
    assert page["certified"].all() and page["gain"].mean() > 0.09
    assert page["breach"].mean() < 0.1 and page["missed"].mean() < 0.1


def test_each_lane_of_a_vmap_has_its_own_limit_and_verdict():
    study = fw.datasets.simulate("flat", n=1000)
    outcomes, chances = np.tile(1.0 * study.outcome, (5, 1)), np.array([0.5, 0.5, 0.5, 0.5, 0.2])
    outcomes[2, 0], limits = np.nan, np.array([0.05, 0.1, 0.1, -0.1, 0.1])

    def lane(key, outcome, most, chance):
        roles = {"treatment": study.treatment, "outcome": outcome, "adverse": study.adverse}
        return fw.learn(key, study.X, **roles, max_harm=most, propensity=chance)

    keys = jax.random.split(jax.random.key(0), 5)
    learned = jax.jit(jax.vmap(lane))(keys, outcomes, limits, chances)
    names = [fw.Verdict(each).name for each in learned.verdict.tolist()]
    assert names == 2 * ["CERTIFIED"] + 2 * ["INVALID_INPUT"] + ["WRONG_PROPENSITY"]
    np.testing.assert_allclose(learned.harm.upper[:2], limits[:2], rtol=0.03)
    shares = jax.vmap(lambda one: one.predict_proba(study.X)[:, 1].mean())(learned)
    np.testing.assert_allclose(shares, learned.share_treated, atol=1e-4)
    assert 0.1 < shares[0] < shares[1] and not shares[2:].any()
    with pytest.raises(ValueError, match="batch of policies"):
        learned.predict_proba(study.X)
