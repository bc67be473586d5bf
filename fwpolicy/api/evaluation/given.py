"""Read a policy, in any of the forms that a user may give one, as chances of the cohort's arms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from fwpolicy.api.result import Result
from fwpolicy.policies.policy import Policy
from fwpolicy.study import checks
from fwpolicy.study.checks import Arm
from fwpolicy.study.study import Study
from fwpolicy.study.table import label

_ROUNDING = 1e-6

Chances = Float[np.ndarray, "rows arms"]


def learned_policy(given: Any) -> Policy | None:
    """The policy behind a result, a policy, or one of a policy's own methods."""
    owner = given.policy if isinstance(given, Result) else getattr(given, "__self__", given)
    return owner if isinstance(owner, Policy) else None


def position(arm: Any, arms: Sequence[Arm]) -> int:
    """Where a label is among `arms`, or −1. True, 1, 1.0 and "1" are the same arm."""
    return next((i for i, own in enumerate(arms) if own == arm or label(own) == label(arm)), -1)


def read_chances(given: Any, name: str, X: Any, study: Study) -> Chances:
    """Each row's chance of each of the study's arms. `name` is the argument's, for errors."""
    if (policy := learned_policy(given)) is not None:
        by_arm = zip(policy.arms, policy.predict_proba(X).T, strict=True)
        return _by_arm({arm: chance for arm, chance in by_arm if chance.any()}, name, study)
    if callable(given):
        given = given(X)
    checks.check_alignment({"X": X, name: given})
    if hasattr(given, "columns") and len(given.columns) > 1:
        given = {column: given[column] for column in given.columns}
    if isinstance(given, Mapping):
        return _by_arm(given, name, study)
    if checks.is_by_arm(given):
        return _checked(checks.per_arm(given, name, study.arms, study.rows), name)
    if given is None:
        raise ValueError(f"{name} must be a policy, an arm, a column of arms or chances, not None.")
    column = np.full(study.rows, given) if np.ndim(given) == 0 else given
    return _from_column(checks.one_per_row(column, name, study.rows), name, study)


def _by_arm(given: Mapping[Any, Any], name: str, study: Study) -> Chances:
    """Arms that are left out have no chance, except control, which takes what remains."""
    chances = np.zeros((study.rows, len(study.arms)))
    named = [_find(arm, name, study) for arm in given]
    for arm, chance in zip(named, given.values(), strict=True):
        chances[:, arm] += checks.number_or_column(chance, name, study.rows)
    if 0 not in named:
        chances[:, 0] = (1 - chances.sum(axis=1)).clip(0)
    return _checked(chances, name)


def _from_column(values: np.ndarray, name: str, study: Study) -> Chances:
    checks.check_complete(values, name)
    codes, distinct = pd.factorize(values)
    # Only with control 0 and treatment 1 do an arm, a chance and "treat?" all read the same.
    if study.arms == (0, 1) and values.dtype.kind == "f":
        return _by_arm({1: values}, name, study)
    if study.arms != (0, 1) and all(isinstance(value, bool | np.bool_) for value in distinct):
        if len(study.arms) > 2 or {0, 1} & set(study.arms):
            raise ValueError(
                f"{name} holds booleans, which are ambiguous with the arms {list(study.arms)}. "
                f"Say which arm True stands for, as in {{{study.arms[1]!r}: column}}."
            )
        return _by_arm({study.arms[1]: values}, name, study)
    arms = np.array([_find(value, name, study) for value in distinct.tolist()])
    return np.eye(len(study.arms))[arms[codes]]


def _find(arm: Any, name: str, study: Study) -> int:
    found = position(arm, study.arms)
    if found < 0:
        hint = f" Give chances by arm, as in {{{study.arms[1]!r}: 0.5}}." * isinstance(arm, float)
        raise ValueError(
            f"{name} gives the arm {arm!r}, which is not among treatment's labels: "
            f"{', '.join(map(repr, study.arms))}.{hint}"
        )
    return found


def _checked(chances: Chances, name: str) -> Chances:
    if (chances < -_ROUNDING).any() or (abs(chances.sum(axis=1) - 1) > _ROUNDING).any():
        raise ValueError(f"{name}'s chances must lie in [0, 1] and sum to 1 over the arms.")
    return chances.clip(0, 1)
