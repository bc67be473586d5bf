"""What a new process imports and compiles for its first fit."""

import subprocess
import sys

SCRIPT = r"""
import logging
import sys
import threading

import jax
import numpy as np

import fwpolicy as fw

compiled = []


class Record(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith("Finished XLA compilation"):
            compiled.append(threading.current_thread() is threading.main_thread())


logging.getLogger("jax").addHandler(Record())
jax.config.update("jax_log_compiles", True)
study = fw.datasets.simulate("binary", 600)
roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}

fw.fit(study.X, **roles, max_harm=0.1)
assert compiled == [False, False], compiled
slow = {"sklearn", "scipy.stats", "scipy.optimize", "matplotlib"} & set(sys.modules)
assert not slow, slow

fw.fit(study.X, **roles, max_harm=0.1, max_treated=0.5, cost=1 + study.X[:, 0], max_cost=0.5)
assert compiled == [False] * 3, compiled
"""


def test_a_fit_compiles_each_program_once_in_the_background_and_imports_little():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
