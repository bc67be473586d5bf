"""The checked study that every later step reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from fwpolicy.study import checks
from fwpolicy.study.blanks import check_blanks
from fwpolicy.study.calibration import Allocation
from fwpolicy.study.checks import Arm
from fwpolicy.study.cluster_codes import codes_as_categories
from fwpolicy.study.copies import check_copies
from fwpolicy.study.encoding import Category, Encoder, learn_encoder
from fwpolicy.study.groups import Groups
from fwpolicy.study.leaks import check_leak
from fwpolicy.study.memory import check_memory
from fwpolicy.study.missing_codes import check_missing_codes
from fwpolicy.study.propensity import check_propensity, read_propensity
from fwpolicy.study.response import Response
from fwpolicy.study.table import as_levels, as_numbers, as_table, as_values
from fwpolicy.study.times.censored import CensoredResponse
from fwpolicy.study.times.endpoints import TimeToEvent
from fwpolicy.study.times.horizon import check_horizon, read_time_to_event

MAX_ROWS = 20_000_000
MAX_CELLS = 1_000_000_000
SMALLEST_ARM = 10
FEWEST_CLUSTERS = 10
OUTCOME = "outcome"
_RESERVED = (OUTCOME, "propensity", "gain", "treated", "cost", "hurt")


@dataclass(frozen=True)
class Study:
    """Arm 0 is the control. `responses` has the outcome first, then the adverse events."""

    encoder: Encoder
    features: Float[np.ndarray, "rows features"]
    covariates: Float[np.ndarray, "rows columns"]
    """On the user's own scale, with NaN where missing. A category's values number its levels."""
    arms: tuple[Arm, ...]
    arm: Int[np.ndarray, " rows"]
    responses: dict[str, Response]
    weights: Float[np.ndarray, " rows"]
    clusters: Int[np.ndarray, " rows"] | None
    propensity: Float[np.ndarray, "rows arms"] | None
    lower_is_better: bool
    names: dict[str, str] = field(default_factory=dict)
    """What the user's columns call the "treatment", the "outcome" and a lone "adverse" event."""
    groups: Groups | None = None
    index: Any = None
    """The row labels of X, if it is a pandas frame."""

    @property
    def rows(self) -> int:
        return len(self.arm)

    @property
    def given_columns(self) -> tuple[str, ...]:
        """Those of X, without any that were added for the groups."""
        added = self.groups.added if self.groups else ()
        return tuple(name for name in self.encoder.names if name not in added)

    @property
    def binary_outcome(self) -> bool:
        """Whether an effect on the outcome is a change in a chance."""
        return self.responses[OUTCOME].binary and self.responses[OUTCOME].unit == 1

    def at(self, rows: np.ndarray) -> "Study":
        """The study of some of its rows."""
        clusters = self.clusters
        return replace(
            self,
            features=self.features[rows],
            covariates=self.covariates[rows],
            arm=self.arm[rows],
            index=None,
            responses={n: r.at(rows) for n, r in self.responses.items()},
            weights=self.weights[rows] / self.weights[rows].mean(),
            clusters=None
            if clusters is None
            else np.unique(clusters[rows], return_inverse=True)[1],
            propensity=None if self.propensity is None else self.propensity[rows],
            groups=self.groups and self.groups.at(rows),
        )


def read_study(
    X: Any,
    *,
    treatment: Any,
    outcome: Any,
    adverse: Any = None,
    control: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    lower_is_better: bool | None = None,
    others: Mapping[str, Any] | None = None,
    learns: bool = True,
) -> Study:
    """Check the roles and encode the covariates.

    `others` are checked for their index only. Their "folds", and whether the caller `learns` a
    policy, set how much memory is needed.
    """
    table = as_table(X)
    rows = table.rows
    if not 1 <= rows <= MAX_ROWS:
        raise ValueError(f"X must have 1 to {MAX_ROWS:,} rows, not {rows:,}.")
    roles = {"treatment": treatment, "outcome": outcome, "adverse": adverse}
    design = {"propensity": propensity, "weights": weights, "clusters": clusters}
    checks.check_alignment({"X": X, **roles, **design, **(others or {})})
    lower_is_better = _read_direction(lower_is_better, outcome)
    arms, arm = checks.read_arms(treatment, control, rows)
    responses = {
        OUTCOME: _read_outcome(outcome, arms, arm, lower_is_better),
        **_read_adverse(adverse, arms, arm),
    }
    row_weights = _read_weights(weights, rows)
    for name, response in responses.items():
        _check_counts(name, arms, arm[response.observed & (row_weights > 0)])
        if isinstance(response, CensoredResponse):
            check_horizon(response, name, arms, arm, row_weights > 0)
    folds, width = count_folds((others or {}).get("folds")), len(table.columns)
    # Learning the features takes time, and a column all but always gives at least one.
    check_memory(rows, width, width, len(arms), len(responses), folds, learns)
    cluster = None
    if clusters is not None:
        cluster, labels = _read_clusters(clusters, arms, arm)
        table = codes_as_categories(table, cluster, labels)
    encoder = learn_encoder(table)
    if rows * len(encoder.sources) > MAX_CELLS:
        raise ValueError(
            f"X comes to {rows:,} rows of {len(encoder.sources):,} features, and the limit on "
            f"their product is {MAX_CELLS:,}."
        )
    check_memory(rows, width, len(encoder.sources), len(arms), len(responses), folds, learns)
    columns = encoder.match(table)
    study = Study(
        encoder=encoder,
        features=encoder.encode(columns)[0],
        covariates=_raw_values(encoder, columns),
        arms=arms,
        arm=arm,
        responses=responses,
        weights=row_weights,
        clusters=cluster,
        propensity=None if propensity is None else read_propensity(propensity, arms, arm),
        lower_is_better=lower_is_better,
        names={role: own for role, given in roles.items() if (own := _name_of(given))},
        index=X.index if isinstance(X, pd.DataFrame) else None,
    )
    _check_rows(study)
    return study


def count_folds(folds: Any) -> int:
    """For planning ahead. Whether `folds` is valid is checked where they are dealt."""
    count = len(pd.unique(as_values(folds).ravel())) if np.ndim(folds) else folds
    return int(count) if count in range(3, 11) else 5


def _name_of(column: Any) -> str | None:
    """The name of a Series, or of a frame's only column."""
    names = list(column.columns) if hasattr(column, "columns") else [getattr(column, "name", None)]
    return names[0] if len(names) == 1 and isinstance(names[0], str) else None


def _check_rows(study: Study) -> None:
    """Refuse what shows only when the roles are read together."""
    covariates, clusters = study.covariates, study.clusters
    values = np.column_stack([response.values for response in study.responses.values()])
    for name, response in study.responses.items():
        for column in response.recorded:
            check_leak(name, column, study.encoder, covariates, clusters is not None)
    check_copies(covariates, study.arm, values, clusters, study.weights)
    if study.propensity is not None:
        allocation = Allocation(study.arm, study.propensity, study.weights, clusters)
        columns = dict(zip(study.encoder.names, covariates.T, strict=True))
        check_propensity(allocation, study.arms, columns)


def _raw_values(encoder: Encoder, columns: list[object]) -> Float[np.ndarray, "rows columns"]:
    values = [
        as_levels(given)[0] if isinstance(own, Category) else as_numbers(given, own.name)
        for own, given in zip(encoder.columns, columns, strict=True)
    ]
    return np.array(values, dtype=np.float64).T


def _read_direction(lower_is_better: Any, outcome: Any) -> bool:
    if lower_is_better is not None:
        return checks.check_flag(lower_is_better, "lower_is_better")
    if isinstance(outcome, TimeToEvent):
        example = {
            "risk": "True for the risk of death, or False for the chance of a recovery",
            "mean_time": "False for the time until death, or True for the time until a recovery",
        }
        raise ValueError(f"This outcome needs lower_is_better: {example[outcome.kind]}.")
    return False


def _read_outcome(
    outcome: Any, arms: tuple[Arm, ...], arm: np.ndarray, lower_is_better: bool
) -> Response:
    if isinstance(outcome, TimeToEvent):
        return read_time_to_event(outcome, "outcome", len(arm), lower_is_better)
    given = checks.numbers_per_row(outcome, "outcome", len(arm))
    check_missing_codes(given, "outcome")
    check_blanks(given, "outcome", arm, arms, bad=lower_is_better)
    values = given * (-1 if lower_is_better else 1)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) == 2:
        unit = float(distinct[1] - distinct[0])
        return Response((values - distinct[0]) / unit, bounded=True, origin=distinct[0], unit=unit)
    if len(distinct) == 1 and abs(distinct[0]) in (0, 1):
        return Response(values + lower_is_better, bounded=True, origin=-float(lower_is_better))
    return Response(values, bounded=False)


def _read_adverse(adverse: Any, arms: tuple[Arm, ...], arm: np.ndarray) -> dict[str, Response]:
    if adverse is None:
        return {}
    if hasattr(adverse, "columns") and len(adverse.columns) > 1:
        adverse = {name: adverse[name] for name in adverse.columns}
    several = isinstance(adverse, Mapping)
    responses: dict[str, Response] = {}
    for name, column in adverse.items() if several else [("adverse", adverse)]:
        if not isinstance(name, str) or name in _RESERVED:
            raise ValueError(f"adverse cannot use the name {name!r}. Choose another string.")
        argument = f"adverse[{name!r}]" if several else "adverse"
        if isinstance(column, TimeToEvent):
            if column.kind != "risk":
                raise ValueError(f"{argument} must be the chance of an event: use risk for it.")
            responses[name] = read_time_to_event(column, argument, len(arm))
            continue
        values = checks.numbers_per_row(column, argument, len(arm))
        checks.check_range(values, argument, 0, 1)
        check_blanks(values, argument, arm, arms, bad=True)
        responses[name] = Response(values, bounded=True)
    return responses


def _check_counts(name: str, arms: tuple[Arm, ...], arm: np.ndarray) -> None:
    counts = np.bincount(arm, minlength=len(arms))
    if counts.min() < SMALLEST_ARM:
        raise ValueError(
            f"Each arm of treatment needs at least {SMALLEST_ARM} rows with a value for {name}, "
            f"but the counts are {dict(zip(arms, counts.tolist(), strict=True))}."
        )


def _read_weights(weights: Any, rows: int) -> Float[np.ndarray, " rows"]:
    values = checks.number_or_column(1.0 if weights is None else weights, "weights", rows)
    checks.check_range(values, "weights", 0, np.inf)
    if not values.any():
        raise ValueError("weights are all zero.")
    return values / values.mean()


def _read_clusters(
    clusters: Any, arms: tuple[Arm, ...], arm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values = checks.one_per_row(clusters, "clusters", len(arm))
    checks.check_complete(values, "clusters")
    codes, labels = pd.factorize(values)
    counts = {name: len(np.unique(codes[arm == i])) for i, name in enumerate(arms)}
    if min(counts.values()) < FEWEST_CLUSTERS:
        raise ValueError(
            f"Each arm must be seen in at least {FEWEST_CLUSTERS} clusters, but the counts are "
            f"{counts}. A few sites are better given as a covariate."
        )
    return codes, labels
