import numpy as np
import pandas as pd
import pytest

from fwpolicy.study.study import read_study


def _trial(rows=2000, chance=0.5, seed=0):
    rng = np.random.default_rng(seed)
    t = pd.DataFrame(rng.random((rows, 3)), columns=list("abc"))
    t["arm"] = 1 * (rng.random(rows) < (chance(t) if callable(chance) else chance))
    t["y"] = 1.0 * (rng.random(rows) < 0.2 + 0.2 * t.c + 0.2 * t.arm * t.a)
    t["event"] = 1.0 * (rng.random(rows) < 0.05 + 0.2 * t.arm * t.b)
    return t


def _read(t, **options):
    X = t.drop(columns=["arm", "y", "event"])
    return read_study(X, treatment=t.arm, outcome=t.y, adverse=t.event, **options)


@pytest.fixture(scope="session")
def trial():
    """Makes a table with the covariates a, b and c, and then arm, y and event."""
    return _trial


@pytest.fixture(scope="session")
def read():
    """Reads such a table, with any other column as a covariate."""
    return _read
