"""The numbers that the paper prints in its Tables 3 to 5. Its Table 2 is a part of Table 5.

They were transcribed from a machine conversion of the paper. A cell that the conversion lost,
garbled or gave two readings of is marked "unreadable", and is NaN here.
"""

from pathlib import Path

import pandas as pd

CELL = ["estimator", "scenario", "cost", "objective", "method"]
TOTALS = {"reward": "Reward", "welfare": "ΔWelfare", "harm": "True harm"}
LIMITS = {"IHDP": 13, "JOBS": 50}


def published() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_suffix(".csv"), na_values="unreadable")
    return table.assign(limit=table.scenario.map(LIMITS))
