"""A result's effects for new people, and why its policy treats one of them. No JAX is needed."""

import warnings
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.policies.effects.model import EffectModel
from fwpolicy.policies.effects.standing import net_scores
from fwpolicy.policies.policy import SeedNeededError, UnfamiliarValuesWarning, apply_to_rows
from fwpolicy.policies.rules.support import allowed_arms
from fwpolicy.problem.criteria import GAIN
from fwpolicy.report.explanation import Explanation
from fwpolicy.report.records import ResultRecord
from fwpolicy.report.wording import significant
from fwpolicy.study.checks import Arm
from fwpolicy.study.encoding import Category, Encoder, Number
from fwpolicy.study.table import as_table, as_values, label
from fwpolicy.study.thresholds import written


def effect_columns(names: Sequence[str], arms: Sequence[Arm]) -> list[str]:
    """A name for each criterion under each treated arm. The first criterion is the gain."""
    kinds = ["benefit" if n == GAIN else f"harm_{n}" if len(names) > 2 else "harm" for n in names]
    if len(arms) == 2:
        return kinds
    return [f"{kind}_{label(arm)}" for kind, arm in product(kinds, arms[1:])]


def estimate_effects(result: ResultRecord, X: Any) -> pd.DataFrame:
    model = effect_model(result)
    values, found = apply_to_rows(model.encoder, X, lambda rows: model(rows, result.confidence))
    found.check(model.encoder)
    values[found.unknown, ..., 1:] = (model.extremes * model.units).T[:, None]
    if found.unfamiliar.any():
        given = "a guess, with the widest bounds"
        said = found.describe(model.encoder, "count as the study's average", given)
        warnings.warn(said, UnfamiliarValuesWarning, stacklevel=3)
    columns = effect_columns(model.names, result.policy.arms)
    names = [name + end for name in columns for end in ("", "_lower", "_upper")]
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(values.reshape(len(values), len(names)), index, names)


def explain(result: ResultRecord, person: Any) -> Explanation:
    model, policy = effect_model(result), result.policy
    if isinstance(person, np.ndarray | list | tuple) and np.ndim(person) == 1 and len(person) > 1:
        person = as_values(person)[None]
    table = as_table(person)
    if table.rows != 1:
        raise ValueError(
            f"explain takes one person, not {table.rows:,} rows. For many, use effects."
        )
    if apply_to_rows(model.encoder, person, np.copy)[1].unknown.any():
        raise ValueError(
            "The study says nothing about this person, who has no value at all or one far outside "
            "its range. Check their values."
        )
    effects = estimate_effects(result, person).iloc[0]
    with warnings.catch_warnings(action="ignore", category=UnfamiliarValuesWarning):
        chances = dict(
            zip(policy.arms, policy.predict_proba(person)[0].round(9).tolist(), strict=True)
        )
        try:
            (arm,) = policy.predict(person).tolist()
        except SeedNeededError:
            arm = None

    own = [as_values(column) for column in model.encoder.match(table)]
    typical = [_typical(column) for column in model.encoder.columns]
    # A tree reads its own columns, in an encoding of its own.
    asked = [model.encoder.names.index(name) for name in policy.columns]
    read = _with_each_typical(policy.encoder, [own[i] for i in asked], [typical[i] for i in asked])
    scores, moved = net_scores(policy.rule, read), np.zeros(len(own))
    moved[asked] = np.abs(scores[0] - scores[1:])
    allowed = np.broadcast_to(allowed_arms(policy.rule, read[:1])[0], len(policy.arms) - 1)
    rank, cut = _place(result, read[:1], 1 - chances[policy.arms[0]])
    return Explanation(
        arm=arm,
        chances=chances,
        effects=effects.rename(None),
        rank=rank,
        cut=cut,
        left_out=tuple(arm for arm, kept in zip(policy.arms[1:], allowed, strict=True) if not kept),
        covariates=_covariates(result, own, typical, moved),
        result=result,
    )


def effect_model(result: ResultRecord) -> EffectModel:
    if result.effect_model is None:
        raise ValueError(
            "This result was saved by an older fwpolicy, which kept the policy but not each "
            "person's effects. Fit the study again to have them."
        )
    return result.effect_model


def _covariates(
    result: ResultRecord, own: list[np.ndarray], typical: list[np.ndarray], moved: np.ndarray
) -> pd.DataFrame:
    """In order of how far each `moved` the rule, and then the effects against their bounds."""
    model = effect_model(result)
    columns = effect_columns(model.names, result.policy.arms)
    found = model(_with_each_typical(model.encoder, own, typical), result.confidence)
    estimates, lower, upper = found.reshape(-1, len(columns), 3).transpose(2, 0, 1)
    changes = estimates[0] - estimates[1:]
    sizes = (np.abs(changes) / (upper[0] - lower[0]).clip(1e-300)).sum(axis=1)
    shown = {
        name: list(map(_shown, model.encoder.columns, values))
        for name, values in (("value", own), ("typical", typical))
    }
    frame = pd.DataFrame(shown | dict(zip(columns, changes.T, strict=True)), model.encoder.names)
    return frame.iloc[np.lexsort([-sizes, -moved.round(9)])]


def _place(
    result: ResultRecord, features: np.ndarray, treated: float
) -> tuple[float | None, tuple[float, float] | None]:
    """A person's rank, and the ranks between which the chance of treatment rises from 0 to 1."""
    draws = result.facts.diagnostics.draws
    if result.standing is None or draws is None or not result.chosen:
        return None, None
    low, high = draws.never, draws.never + draws.drawn
    # The ranks are kept coarsely, and must not put someone on the wrong side of the cut.
    side = (0, low) if treated == 0 else (high, 1) if treated == 1 else (low, high)
    return float(result.standing(result.policy.rule, features).clip(*side)[0]), (low, high)


def _typical(column: Number | Category) -> np.ndarray:
    """The commonest level, or the quantile nearest the middle."""
    if isinstance(column, Category):
        return np.array(column.levels[:1] or [None], dtype=object)
    return column.knots[[np.abs(column.ranks - column.mean_rank).argmin()]]


def _with_each_typical(
    encoder: Encoder, own: list[np.ndarray], typical: list[np.ndarray]
) -> np.ndarray:
    """The person's features, and then the same with one column at a time made typical."""
    if not own:
        return np.zeros((1, 0))
    swapped = np.arange(-1, len(own))[:, None] == encoder.sources
    return np.where(swapped, encoder.encode(typical)[0], encoder.encode(own)[0])


def _shown(column: Number | Category, values: np.ndarray) -> str:
    if pd.isna(values[0]):
        return "(missing)"
    if isinstance(column, Category):
        return label(values[0])
    (number,) = column.read(values)
    if column.dates:
        return written(number, dates=True).split()[0]
    return "(missing)" if np.isnan(number) else significant(number, 3)
