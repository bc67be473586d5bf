"""From a file and the options that name its columns to the arguments of `fit` and `evaluate`."""

from argparse import Namespace
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.cli.columns import expand, open_file, pairs
from fwpolicy.cli.console import note
from fwpolicy.cli.people import find_non_people
from fwpolicy.cli.times import read_responses
from fwpolicy.io.tables import Values
from fwpolicy.policies.policy import Policy
from fwpolicy.study.encoding import Category, Encoder, Number
from fwpolicy.study.table import label
from fwpolicy.study.words import TRUTH, YES_NO, unify


def open_study(options: Namespace) -> Values:
    named = [options.treatment, options.outcome, *options.adverse, *options.covariates]
    values = open_file(options, named + [word.rpartition("=")[2] for word in options.time])
    if (others := find_non_people(values.sheet.cells, set())).any():
        where = values.sheet.locate(values.sheet.names[0], others)
        note(f"{where} is a total or has no value. Remove the row, unless it is a person.")
    return values


def read_arguments(
    values: Values, options: Namespace, policies: Sequence[Policy] = ()
) -> dict[str, Any]:
    """What `fit` and `evaluate` share. Columns are read as the given `policies` learned them."""
    sheet = values.sheet
    events = expand(sheet, options.adverse)
    covariates, groups = expand(sheet, options.covariates), expand(sheet, options.groups)
    later = [sheet.names[sheet.position(name)] for name in (options.treatment, options.outcome)]
    for option, names in (("--covariates", covariates), ("--groups", groups)):
        for name in set(names) & {*later, *events}:
            raise ValueError(
                f"{option} includes {name!r}, which is the treatment, the outcome or an adverse "
                "event. Name only what was known before treatment."
            )
    treatment = read_arms(values, options.treatment, policies[0].arms if policies else ())
    arms = name_arms(values, options.treatment, treatment)
    outcome, adverse = read_responses(values, options, events)
    return {
        "X": _read_covariates(values, covariates, expand(sheet, options.categorical), policies),
        "treatment": pd.Series(treatment, name=later[0]),
        "control": _read_control(options.control, arms),
        "outcome": outcome,
        "adverse": adverse or None,
        "lower_is_better": options.lower_is_better,
        "propensity": _by_arm(values, options.propensity, "--propensity", arms),
        "cost": _by_arm(values, options.cost, "--cost", arms),
        "weights": options.weights and values.numbers(options.weights),
        "clusters": options.clusters and values.identifiers(options.clusters),
        "groups": {name: values.labels(name) for name in groups} or None,
        "hidden_confounding": options.hidden_confounding,
        "confidence": options.confidence,
        "folds": options.folds,
        "seed": options.seed,
    }


def read_as_learned(values: Values, encoder: Encoder) -> dict[str, Any]:
    """The encoder's columns, each as the kind of value that it was in its own study."""
    return {
        column.name: values.labels(column.name, [x for x in column.levels if x is not None])
        if isinstance(column, Category)
        else _read_number(values, column)
        for column in encoder.columns
    }


def read_arms(values: Values, name: str, known: Collection[Any] = ()) -> np.ndarray:
    """A column of arms, spelt as the `known` ones where those are words."""
    words = [arm for arm in known if isinstance(arm, str)]
    if known and not words and values.value_labels(name):
        arms = values.numbers(name)
    else:
        arms = np.asarray(values.labels(name, words) if words else values.either(name))
    if pd.isna(arms).any():
        raise ValueError(
            f"{values.sheet.locate(name, pd.isna(arms))} has no arm. Fill it in, or remove the "
            "row if it is a note or a total."
        )
    whole = arms.dtype.kind == "f" and (arms == arms.round()).all()
    return arms.astype(int) if whole else arms


def name_arms(values: Values, name: str, treatment: np.ndarray) -> dict[str, Any]:
    """The arms by what a user may call them: their labels and, if the file has both, codes."""
    arms = {label(arm): arm for arm in pd.unique(treatment).tolist()}
    coded = values.value_labels(name).items()
    by_code = {code: arms[word] for code, word in coded if word in arms}
    return by_code | {word: arms[code] for code, word in coded if code in arms} | arms


def find_arm(word: str, arms: Mapping[str, Any]) -> Any:
    """The arm that a word on the command line stands for."""
    return arms.get(unify({word: 1}, list(arms))[word], word)


def _read_number(values: Values, column: Number) -> np.ndarray:
    found = values.numbers(column.name, covariate=True)
    if pd.notna(found).any() and (found.dtype.kind == "M") != column.dates:
        own, given = ("dates", "numbers") if column.dates else ("numbers", "dates")
        raise ValueError(
            f"{values.sheet.source}, column {column.name!r} holds {given}, but the policy's study "
            f"had {own} there. Write it as the study did: a spreadsheet may show dates as day "
            "numbers, such as 44596."
        )
    return found


def _read_covariates(
    values: Values, names: list[str], categorical: list[str], policies: Sequence[Policy]
) -> pd.DataFrame:
    learned = {n: c for p in policies for n, c in read_as_learned(values, p.encoder).items()}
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


def _read_control(word: str | None, arms: Mapping[str, Any]) -> Any:
    if word is not None:
        return find_arm(word, arms)
    for meanings in (YES_NO, TRUTH):  # A label's word outranks its code.
        answers = {meanings[w.lower()]: arm for w, arm in arms.items() if w.lower() in meanings}
        if len(answers) == 2 and set(answers.values()) == set(arms.values()):
            return answers[0]
    return None


def _by_arm(values: Values, words: list[str], option: str, arms: Mapping[str, Any]) -> Any:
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
    return {find_arm(arm, arms): number_or_column(word) for arm, word in given.items()}
