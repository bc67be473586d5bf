"""Sharded rows. The number of CPU devices is fixed when JAX starts, hence the subprocess."""

import os
import subprocess
import sys

SCRIPT = r"""
import re
import sys

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import fwpolicy as fw

N = 4 * 253  # neither this nor a device's share is the length of any other axis
X = np.random.default_rng(0).random((N, 10), np.float32)
benefit, harm = np.tanh(1 - X[:, 0] - X[:, 1]), X[:, 1] / 2


def solve(X, benefit, harm):
    return fw.solve(X, benefit=benefit, harm=harm, lambdas=[0, 1, 2], betas=[0, 0.5])


def shard(kind):
    mesh = jax.make_mesh((4,), ("rows",), axis_types=(kind,))
    return jax.device_put((X, benefit, harm), NamedSharding(mesh, PartitionSpec("rows")))


single = solve(X, benefit, harm)


def check(path, rows):
    # Sums in another order can send the oracle to other atoms. The lower bound owes it nothing.
    bounds = (np.asarray(each.lagrangian - each.excess) for each in (path, single))
    np.testing.assert_allclose(*bounds, atol=1e-5)
    assert np.mean(np.asarray(path.excess)) < 1e-3
    psi = np.asarray(path.psi(rows), float)
    np.testing.assert_allclose(path.risk, np.mean(psi * (psi - 2 * benefit), axis=-1), atol=1e-5)


data = shard(AxisType.Explicit)
check(solve(*data), data[0])

data = shard(AxisType.Auto)
program = jax.jit(solve).lower(*data).compile()
check(program(*data), data[0])


def exchanged_by_row(program, rows):
    collective = r"= (.*?) (?:all-reduce|all-gather|all-to-all|collective-permute)\("
    exchanged = re.findall(collective, program.as_text())
    assert exchanged
    return {s for s in exchanged if re.search(rf"\b({rows}|{rows // 4})\b", s)}


assert not exchanged_by_row(program, N)


def correct(X, treatment, event):
    means = 0.3 + 0 * X[:, :2]
    return fw.correct(
        X, treatment=treatment, outcome=event, adverse=event,
        outcome_means=means, adverse_means=means, propensity=0.5,
    ).harm


many = 4 * 5_003
X, coins = np.random.default_rng(1).random((2, many, 3), np.float32)
treatment = coins[:, 0] < 0.5
whole = X, treatment, coins[:, 1] < 0.2 + 0.5 * treatment * X[:, 0]
data = jax.device_put(whole, data[0].sharding)
program = jax.jit(correct).lower(*data).compile()
alone = np.asarray(correct(*whole))
assert np.std(alone - 0.5 * X[:, 0]) < 0.05
np.testing.assert_allclose(program(*data), alone, atol=1e-4)
assert exchanged_by_row(program, many) <= {f"s32[{many}]{{0}}"}  # flags, to number the rows
assert not {"pandas", "sklearn"} & set(sys.modules)
"""


def test_sharded_rows_give_the_same_answers_and_their_values_stay_put():
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    # Read back from JAX's persistent cache, these programs hang in an all-reduce.
    devices["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | devices, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
