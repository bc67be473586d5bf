"""`fwpolicy predict`: the user's table as it was written, with the policy's arm beside each row."""

import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.cli.as_json import show_json
from fwpolicy.cli.columns import open_file
from fwpolicy.cli.console import note
from fwpolicy.cli.folder import check_free, load_result
from fwpolicy.cli.people import find_non_people
from fwpolicy.cli.study import read_as_learned
from fwpolicy.io.atomic import replacing
from fwpolicy.io.tables import Sheet, encode_table, format_of
from fwpolicy.policies.policy import Policy, SeedNeededError, UnfamiliarValuesWarning
from fwpolicy.report.headline import doubt
from fwpolicy.study.encoding import Category
from fwpolicy.study.table import label
from fwpolicy.study.thresholds import counted

_ARM, _UNFAMILIAR = "policy_arm", "policy_unfamiliar"


def run(options: Namespace) -> None:
    suffix = format_of(options.out) if options.out else ".csv"
    if options.out:
        check_free([options.out], options.overwrite, [options.file])
    result = load_result(options.policy)
    values = open_file(options, result.policy.columns)
    sheet = values.sheet
    people = _find_people(sheet, result.policy)
    if not people.all():
        values = replace(values, sheet=replace(sheet, cells=sheet.cells[people]))
    X = pd.DataFrame(read_as_learned(values, result.policy), index=range(people.sum()))
    empty = X.isna().to_numpy().all(axis=1)
    if len(X.columns) > 1 and empty.any():
        where = values.sheet.locate(X.columns[0], empty)
        note(f"{where} has no value, nor has any column that the policy reads. Is it a person?")
    added = _decide(result.policy, X, people, options.seed)
    if not result.certified:
        note(f"This policy is not certified. {result.caveat}")
    if unsupported := doubt(result):
        note(unsupported)

    if options.out:
        content = _encode(sheet, added, suffix)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(options.out) as file:
            file.write(content)
    elif not options.json:
        sys.stdout.buffer.write(_encode(sheet, added, suffix))

    counts = {label(arm): int((added[_ARM] == arm).sum()) for arm in result.policy.arms}
    if options.json:
        columns = {name: column.tolist() for name, column in added.items()}
        rest = {"files": [str(options.out)]} if options.out else columns
        unfamiliar = int(added[_UNFAMILIAR].sum())
        show_json({"rows": len(people), "counts": counts, "unfamiliar": unfamiliar} | rest)
    elif options.out:
        given = ", ".join(f"{count:,} to arm {arm}" for arm, count in counts.items())
        note(f"Wrote {counted(len(people), 'row')} to {options.out}: {given}.")


def _find_people(sheet: Sheet, policy: Policy) -> np.ndarray:
    categories = [column for column in policy.encoder.columns if isinstance(column, Category)]
    others = find_non_people(sheet.cells, {x for c in categories for x in c.levels if x})
    if others.any():
        where = sheet.locate(sheet.names[0], others)
        note(f"{where} is a total or has no value. It is no person, and gets control.")
    return ~others


def _decide(
    policy: Policy, X: pd.DataFrame, people: np.ndarray, seed: int | None
) -> dict[str, Any]:
    """The columns to add. `X` holds the rows that `people` marks, and the rest get control."""

    def by_row(values: np.ndarray, otherwise: Any) -> np.ndarray:
        column = np.full(len(people), otherwise, dtype=values.dtype)
        column[people] = values
        return column

    with warnings.catch_warnings(action="ignore", category=UnfamiliarValuesWarning):
        chances = policy.predict_proba(X)
    try:
        arms = policy.predict(X, seed=seed)
    except SeedNeededError as error:
        raise ValueError(str(error).replace(error.ADVICE, "Pass --seed.")) from error
    drawn, added = (chances.max(axis=1) < 1).any(), {_ARM: by_row(arms, policy.arms[0])}
    for i, arm in enumerate(policy.arms if drawn else ()):
        added[f"policy_chance_{label(arm)}"] = by_row(chances[:, i], i == 0)
    return added | {_UNFAMILIAR: by_row(policy.unfamiliar(X).astype(int), 1)}


def _encode(sheet: Sheet, added: dict[str, Any], suffix: str) -> bytes:
    for name in filter(sheet.has, added):
        raise ValueError(f"{sheet.source} already has a column {name!r}. Rename or remove it.")
    table = pd.concat([sheet.cells, pd.DataFrame(added, sheet.cells.index)], axis=1)
    return encode_table(table, suffix, ";" if sheet.delimiter == ";" else ",")
