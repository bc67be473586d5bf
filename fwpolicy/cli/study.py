"""From a file and the options that name its columns to the arguments of `fit` and `evaluate`."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.cli.columns import expand, open_file, pairs
from fwpolicy.files import Values
from fwpolicy.files.numbers import mixes_date_scales
from fwpolicy.files.words import YES_NO, unify
from fwpolicy.policy import Policy
from fwpolicy.study.encoding import Category, Number
from fwpolicy.study.table import label


def open_study(options: Namespace) -> Values:
    named = [options.treatment, options.outcome, *options.adverse, *options.covariates]
    return open_file(options, named)


def read_arguments(
    values: Values, options: Namespace, policies: Sequence[Policy] = ()
) -> dict[str, Any]:
    """What `fit` and `evaluate` share. Columns are read as the given `policies` learned them."""
    sheet = values.sheet
    events = expand(sheet, options.adverse)
    covariates = expand(sheet, options.covariates)
    later = [sheet.names[sheet.position(name)] for name in (options.treatment, options.outcome)]
    for name in set(covariates) & {*later, *events}:
        raise ValueError(
            f"--covariates includes {name!r}, which is the treatment, the outcome or an adverse "
            "event. Name only what was known before treatment."
        )
    treatment = read_arms(values, options.treatment, policies[0].arms if policies else ())
    return {
        "X": _read_covariates(values, covariates, expand(sheet, options.categorical), policies),
        "treatment": treatment,
        "control": _read_control(options.control, treatment),
        "outcome": values.numbers(options.outcome),
        "adverse": {name: values.numbers(name) for name in events} or None,
        "lower_is_better": options.lower_is_better,
        "propensity": _by_arm(values, options.propensity, "--propensity", treatment),
        "cost": _by_arm(values, options.cost, "--cost", treatment),
        "weights": options.weights and values.numbers(options.weights),
        "clusters": options.clusters and values.identifiers(options.clusters),
        "confidence": options.confidence,
        "folds": options.folds,
        "seed": options.seed,
    }


def read_as_learned(values: Values, policy: Policy) -> dict[str, Any]:
    """The policy's columns, each as the kind of value that it was in the policy's study."""
    return {
        column.name: values.labels(column.name, [x for x in column.levels if x is not None])
        if isinstance(column, Category)
        else _read_number(values, column)
        for column in policy.encoder.columns
    }


def read_arms(values: Values, name: str, known: Iterable[Any] = ()) -> np.ndarray:
    """A column of arms, spelt as the `known` ones where those are words."""
    words = [arm for arm in known if isinstance(arm, str)]
    arms = np.asarray(values.labels(name, words) if words else values.either(name))
    if pd.isna(arms).any():
        raise ValueError(
            f"{values.sheet.locate(name, pd.isna(arms))} has no arm. Fill it in, or remove the "
            "row if it is a note or a total."
        )
    whole = arms.dtype.kind == "f" and (arms == arms.round()).all()
    return arms.astype(int) if whole else arms


def find_arm(word: str, treatment: np.ndarray) -> Any:
    """The arm that a word on the command line stands for."""
    arms = {label(arm): arm for arm in pd.unique(treatment).tolist()}
    return arms.get(unify({word: 1}, list(arms))[word], word)


def _read_number(values: Values, column: Number) -> np.ndarray:
    numbers = values.numbers(column.name)
    if mixes_date_scales(numbers, column.knots):
        raise ValueError(
            f"{values.sheet.source}, column {column.name!r}: of this file and the policy's study, "
            "one seems to hold dates and the other a spreadsheet's day numbers, such as 44596. "
            "Write this column as the study did."
        )
    return numbers


def _read_covariates(
    values: Values, names: list[str], categorical: list[str], policies: Sequence[Policy]
) -> pd.DataFrame:
    learned = {n: c for policy in policies for n, c in read_as_learned(values, policy).items()}
    spelt = {values.sheet.names[values.sheet.position(name)]: name for name in learned}
    for name in spelt.keys() - names:
        raise ValueError(f"--covariates must include {name!r}, which the policy uses.")
    columns = {}
    for name in names:
        if name in spelt:
            columns[spelt[name]] = learned[spelt[name]]
        else:
            columns[name] = values.labels(name) if name in categorical else values.either(name)
    return pd.DataFrame(columns)


def _read_control(word: str | None, treatment: np.ndarray) -> Any:
    if word is not None:
        return find_arm(word, treatment)
    answers = {YES_NO.get(str(arm).lower()): arm for arm in pd.unique(treatment)}
    return answers[0] if set(answers) == {0, 1} else None


def _by_arm(values: Values, words: list[str], option: str, treatment: np.ndarray) -> Any:
    def number_or_column(word: str) -> Any:
        try:
            return float(word)
        except ValueError:
            return values.numbers(word)

    if not words:
        return None
    given = pairs(words, option)
    if isinstance(given, str):
        return number_or_column(given)
    return {find_arm(arm, treatment): number_or_column(word) for arm, word in given.items()}
