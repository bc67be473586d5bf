"""Read known propensities, and hold them against the arms that people received."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

from fwpolicy.study import checks
from fwpolicy.study.calibration import Allocation
from fwpolicy.study.checks import Arm
from fwpolicy.study.thresholds import counted


def read_propensity(
    propensity: Any, arms: tuple[Arm, ...], arm: np.ndarray
) -> Float[np.ndarray, "rows arms"]:
    rows = len(arm)
    if len(arms) == 2 and not checks.is_by_arm(propensity):
        treated = checks.number_or_column(propensity, "propensity", rows)
        checks.check_range(treated, "propensity", 0, 1)
        chances = np.column_stack([1 - treated, treated])
    else:
        chances = checks.per_arm(propensity, "propensity", arms, rows)
        checks.check_range(chances, "propensity", 0, 1)
    if not np.allclose(chances.sum(axis=1), 1, atol=0.011):
        raise ValueError("propensity must sum to 1 over the arms in every row.")
    impossible = int((chances[np.arange(rows), arm] == 0).sum())
    if impossible:
        raise ValueError(
            f"propensity gives no chance to the arm that {counted(impossible, 'row')} received."
        )
    return chances / chances.sum(axis=1, keepdims=True)


def check_propensity(
    allocation: Allocation, arms: tuple[Arm, ...], covariates: Mapping[str, np.ndarray]
) -> None:
    """Wrong propensities would bias every score unseen."""
    columns = {
        f"the propensity of {arms[i]!r}": allocation.propensity[:, i] for i in range(1, len(arms))
    }
    columns |= {f"column {name!r} of X": values for name, values in covariates.items()}
    if found := allocation.contradiction(columns):
        where = f" that are alike in {found.column}" if found.column else ""
        raise ValueError(
            f"propensity expects the arm {arms[found.arm]!r} in {found.expected:.1%} of "
            f"{found.rows:,} rows{where}, but {found.seen:.1%} received it, which chance cannot "
            f"explain. Give each row's own chance of {arms[1]!r}, or of each arm, in the order of "
            "X, or leave propensity out to have it estimated. If whole groups were allocated "
            "together, give them as clusters=."
        )
