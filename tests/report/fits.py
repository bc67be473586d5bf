"""One study with awkward labels, fitted once for the tests of the report, plots and commands."""

from functools import cache

import numpy as np
import pandas as pd

import fwpolicy as fw

MARKUP = '<script>alert("x")</script>'
MATHS = r"_cost $\nonsense{$"
ARMS = ("none", "=1+1", "低 $a^$")


def study(seed=0, rows=1000):
    """The first arm helps where MARKUP is above 50, and the second where MATHS is "b"."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            MARKUP: rng.uniform(0, 100, rows).round(1),
            MATHS: rng.choice(["a", "b", MARKUP], rows),
            "noise": rng.normal(size=rows).round(2),
        }
    )
    arm = rng.integers(0, 3, rows)
    first, second = np.where(X[MARKUP] > 50, 0.5, -0.3), np.where(X[MATHS] == "b", 0.6, -0.3)
    good = rng.binomial(1, 0.35 + first * (arm == 1) + second * (arm == 2))
    bleed, rash = rng.binomial(1, 0.03 + 0.1 * (arm > 0), (2, rows))
    return X.assign(dose=np.array(ARMS)[arm], good=good, bleed=bleed, rash=rash)


@cache
def doses():
    table = study()
    return fw.fit(
        table.iloc[:, :3],
        treatment=table.dose,
        control="none",
        outcome=table.good,
        adverse={"bleed": table.bleed, "rash": table.rash},
        max_harm={"bleed": 0.12, "rash": 0.13},
        max_treated=0.9,
        cost={ARMS[1]: 1.0, ARMS[2]: 2.0},
        max_cost=1.5,
    )


@cache
def nobody():
    return doses().with_limits(max_harm={"bleed": 1e-6})
