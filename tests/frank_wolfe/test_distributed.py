"""Two real processes on loopback, each holding half of the rows."""

import os
import socket
import subprocess
import sys

SCRIPT = r"""
import sys

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

import fwpolicy as fw

address, rank = sys.argv[1], int(sys.argv[2])
jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)
study = fw.datasets.simulate("binary", n=1012)
whole = (study.X, study.treatment, study.outcome, study.adverse, study.propensity)


def learn(X, treatment, outcome, adverse, propensity):
    means = 0.3 + 0 * X[:, :2]
    fixed = fw.correct(
        X, treatment=treatment, outcome=outcome, adverse=adverse,
        outcome_means=means, adverse_means=means, propensity=propensity, size=4,
    )
    path = fw.solve(X, benefit=fixed.benefit, harm=fixed.harm, lambdas=[0, 1, 2])
    return fixed.harm.std(), path.lagrangian, path.lagrangian - path.excess


rows = NamedSharding(jax.make_mesh((2,), ("rows",)), PartitionSpec("rows"))
own = [part[506 * rank : 506 * (rank + 1)].astype(np.float32) for part in whole]
shared = learn(*(jax.make_array_from_process_local_data(rows, part) for part in own))
alone = learn(*whole)
assert alone[0] > 0.05
np.testing.assert_allclose(shared[0], alone[0], rtol=1e-3)
# Rounding can send the oracle to other atoms, so L agrees only to the solver's accuracy.
np.testing.assert_allclose(shared[1], alone[1], atol=1e-3)
np.testing.assert_allclose(shared[2], alone[2], atol=1e-4)
"""


def test_two_processes_give_the_single_device_answer():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    variables = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", SCRIPT, address, rank], env=variables, stderr=subprocess.PIPE
        )
        for rank in "01"
    ]
    try:
        errors = [process.communicate(timeout=240)[1].decode() for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0], errors
