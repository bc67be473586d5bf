"""Observational studies whose confounders are all in X, in shapes that smooth models miss.

In each, a frailty makes treatment rarer and the adverse event commoner, so that whatever is left
unadjusted hides harm. The columns "response" and "toxicity" set who gains and who is harmed.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from fwpolicy.datasets import Scenario, by_arm
from fwpolicy.datasets.scenario import Floats

_OPENED = np.datetime64("2016-01-01T00:00")
_DAY, _MINUTE = np.timedelta64(1, "D"), np.timedelta64(1, "m")


def _registry(
    columns: Callable[[Floats], dict[str, ArrayLike]],
    frailty: Callable[[pd.DataFrame], ArrayLike],
    normals: int = 3,
    n: int = 2000,
    log_odds: float = 0.0,
) -> Scenario:
    """`columns` are made from three uniforms, and stand beside the `normals` z0, z1, ..."""

    def covariates(u: Floats) -> pd.DataFrame:
        names = ["response", "toxicity", *(f"z{j}" for j in range(normals))]
        return pd.DataFrame(ndtri(u[:, 3:]), columns=names).assign(**columns(u[:, :3]))

    def frail(x: pd.DataFrame) -> Floats:
        return np.asarray(frailty(x), dtype=np.float64)

    return Scenario(
        n=n,
        max_harm=0.04,
        covariates=covariates,
        dimensions=5 + normals,
        propensity=lambda x: expit(log_odds - frail(x)).clip(0.05, 0.95),
        outcome=lambda x: by_arm(0.3, 0.35 * expit(1.5 * x.response)),
        adverse=lambda x: by_arm(0.8 * expit(frail(x) - 2), 0.05 + 0.1 * expit(x.toxicity)),
    )


def _effects(count: int) -> Floats:
    """Normal quantiles in a fixed random order."""
    return np.random.default_rng(count).permutation(ndtri((np.arange(count) + 0.5) / count))


def _code(u: Floats, count: int) -> np.ndarray:
    return (count * u).astype(int)


def _named(u: Floats, count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(_code(u, count), [f"unit {k}" for k in range(count)])


def _effect(column: pd.Series) -> Floats:
    return _effects(len(column.cat.categories))[column.cat.codes]


def _dates(u: Floats) -> dict[str, ArrayLike]:
    referred = _OPENED + _code(u[:, 0], 1825) * _DAY
    return {"referred": referred, "seen": referred + _code(u[:, 1], 120) * _DAY}


def _wait(x: pd.DataFrame) -> pd.Series:
    return ((x.seen - x.referred) / _DAY - 59.5) / 34.6


def _admitted(u: Floats) -> dict[str, ArrayLike]:
    return {"admitted": _OPENED + _code(u[:, 0], 1825 * 1440) * _MINUTE}


def _nothing(u: Floats) -> dict[str, ArrayLike]:
    return {}


def _normals(x: pd.DataFrame) -> Floats:
    return x.filter(regex=r"^z\d").to_numpy()


def _weak(values: Floats) -> Floats:
    return values @ np.sign(_effects(values.shape[1])) / np.sqrt(values.shape[1])


def _visits(u: Floats) -> dict[str, ArrayLike]:
    before = 80 + 15 * ndtri(u[:, 0])
    return {"weight_before": before, "weight_now": before + 1.5 * ndtri(u[:, 1])}


def _pairs(x: pd.DataFrame) -> Floats:
    z = _normals(x)
    first, second = np.triu_indices(z.shape[1], 1)
    return 0.8 * _weak(z[:, first] * z[:, second])


def _pathway(u: Floats) -> dict[str, ArrayLike]:
    """Eight dates. The short waits are successive digits of one uniform."""
    waits = [_code(u[:, 1] * 6**k % 1, 6) for k in range(6)]
    days = np.cumsum([_code(u[:, 0], 3650), *waits, _code(u[:, 2], 21)], axis=0)
    return {f"step{k}": _OPENED + day * _DAY for k, day in enumerate(days)}


def _bill(u: Floats) -> dict[str, ArrayLike]:
    """Three items and a total, which also holds a small item that is not listed."""
    items = {f"item{k}": 10.0 * _code(u[:, 0] * 50**k % 1, 50) for k in range(3)}
    return {**items, "total": np.sum(list(items.values()), axis=0) + 60 * u[:, 1]}


def _unlisted(x: pd.DataFrame) -> pd.Series:
    return (x.total - x.item0 - x.item1 - x.item2 - 30) / 17.3


def _site_and_diagnosis(x: pd.DataFrame) -> Floats:
    return _effects(120).reshape(15, 8)[x.site.cat.codes, x.diagnosis.cat.codes]


REGISTRIES = {
    "plain_registry": _registry(_nothing, lambda x: (x.z0 + x.z1 + x.z2) / 3**0.5, normals=8),
    "two_dates": _registry(_dates, _wait),
    "site_slopes": _registry(
        lambda u: {"site": _named(u[:, 0], 20)}, lambda x: _effect(x.site) * x.z0, normals=1
    ),
    "site_numbers": _registry(
        lambda u: {"site": _code(u[:, 0], 60)}, lambda x: _effects(60)[x.site], normals=1
    ),
    "many_weak": _registry(_nothing, lambda x: _weak(_normals(x)), normals=200, n=1500),
    "seasons": _registry(
        _admitted, lambda x: np.cos(2 * np.pi * (x.admitted - _OPENED) / _DAY / 365.25)
    ),
    "long_waits": _registry(_dates, lambda x: 1.1 * (_wait(x) ** 2 - 1), log_odds=-0.7),
    "weight_loss": _registry(
        _visits, lambda x: (x.weight_before - x.weight_now) / 1.5, log_odds=-1.0
    ),
    "weekends": _registry(_admitted, lambda x: 2.0 * (x.admitted.dt.day_of_week >= 5) - 0.6),
    "nights": _registry(_admitted, lambda x: 2.0 * (x.admitted.dt.hour < 8) - 0.7),
    "many_doctors": _registry(
        lambda u: {"doctor": _named(u[:, 0], 300)}, lambda x: 0.8 * _effect(x.doctor), n=4500
    ),
    "weak_products": _registry(_nothing, _pairs, normals=10),
    "hot_spots": _registry(
        lambda u: {"east": u[:, 0], "north": u[:, 1]},
        lambda x: 2 * np.sin(11 * x.east) * np.sin(13 * x.north),
    ),
    "faint_sites": _registry(
        lambda u: {"site": _code(u[:, 0], 100)}, lambda x: 0.4 * _effects(100)[x.site]
    ),
    "site_by_diagnosis": _registry(
        lambda u: {"site": _named(u[:, 0], 15), "diagnosis": _named(u[:, 1], 8)},
        _site_and_diagnosis,
    ),
    "many_dates": _registry(_pathway, lambda x: ((x.step7 - x.step6) / _DAY - 10) / 6),
    "total_less_parts": _registry(_bill, lambda x: 1.1 * (_unlisted(x) ** 2 - 1)),
    "three_way": _registry(
        lambda u: {f"flag{k}": u[:, k] < 0.5 for k in range(3)},
        lambda x: 2.0 * (x.flag0 ^ x.flag1 ^ x.flag2) - 1,
    ),
}
