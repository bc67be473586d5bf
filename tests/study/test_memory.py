import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.study import memory
from fwpolicy.study.encoding import Encoder


@pytest.fixture
def container(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_CGROUP_LIMITS", [limit])
    return limit


def test_a_container_lowers_the_machines_memory(container):
    installed = memory.allowed_memory()
    container.write_text("max\n")
    assert memory.allowed_memory() == installed > 2**28
    container.write_text("1000\n")
    assert memory.allowed_memory() == 1000


def test_a_study_too_large_is_refused_before_it_is_encoded(container, trial, monkeypatch):
    container.write_text(str(2**29))
    monkeypatch.delattr(Encoder, "encode")
    t = trial(30_000)
    X = t[["a"]].assign(site=pd.Categorical(np.arange(len(t)) % 200))
    with pytest.raises(ValueError, match=r"GiB of memory.* 0.5 GiB.*features \(201,.*folds \(10\)"):
        fw.fit(X, treatment=t.arm, outcome=t.y, adverse=t.event, max_harm=0.1, folds=10)
