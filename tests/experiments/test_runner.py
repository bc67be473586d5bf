import os
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from experiments.runner import draws, load, run


def describe_worker(scenario, seed):
    if scenario == "broken":
        raise ArithmeticError("no luck")
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    shared = {"process": os.getpid(), "threads": threads, "even": np.bool_(seed % 2 == 0)}
    return [shared | {"value": np.float32(seed)}, shared | {"value": np.nan}]


@pytest.fixture
def task(monkeypatch):
    """The task, under a module name that a fresh process can import; pytest's own is not one."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return import_module(Path(__file__).stem).describe_worker


def test_rows_come_in_order_from_single_threaded_workers(task, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    environment = dict(os.environ)
    rows = run("study", task, draws(["b", "a"], np.arange(2)), workers=2, cache=tmp_path)
    assert rows[["scenario", "seed", "even", "value"]][::2].to_numpy().tolist() == [
        ["b", 0, True, 0],
        ["a", 0, True, 0],
        ["b", 1, False, 1],
        ["a", 1, False, 1],
    ]
    assert rows.value[1::2].isna().all()
    assert set(rows.threads) == {1}
    assert dict(os.environ) == environment


def test_a_run_resumes_after_a_failure_and_a_torn_line(task, tmp_path):
    with pytest.raises(ArithmeticError, match=r"study on \('broken', 0\)"):
        run("study", task, [("a", 0), ("a", 1), ("broken", 0)], cache=tmp_path)
    path = tmp_path / "study.jsonl"
    path.write_text(path.read_text()[:-20])
    kept = load("study", cache=tmp_path)
    assert len(kept) == 2

    rows = run("study", task, draws(["a"], range(3)), cache=tmp_path)
    assert rows.seed.tolist() == [0, 0, 1, 1, 2, 2]
    assert rows.seed[rows.process.isin(kept.process)].tolist() == kept.seed.tolist()
    assert run("study", task, [("a", 2)], cache=tmp_path).equals(rows[4:].reset_index(drop=True))
