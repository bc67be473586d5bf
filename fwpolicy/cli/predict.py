"""`fwpolicy predict`: the user's table as it was written, with the policy's arm beside each row."""

import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.api.effects import effect_model
from fwpolicy.cli.as_json import show_json
from fwpolicy.cli.columns import open_file
from fwpolicy.cli.console import note
from fwpolicy.cli.folder import check_free, load_result, write_file
from fwpolicy.cli.people import find_people
from fwpolicy.cli.study import read_as_learned
from fwpolicy.io.tables import Sheet, encode_table, format_of
from fwpolicy.policies.policy import Policy, SeedNeededError, UnfamiliarValuesWarning
from fwpolicy.report.headline import doubt
from fwpolicy.study.table import label
from fwpolicy.study.thresholds import counted

_ARM, _UNFAMILIAR = "policy_arm", "policy_unfamiliar"


def run(options: Namespace) -> None:
    suffix = format_of(options.out) if options.out else ".csv"
    if options.out:
        check_free([options.out], options.overwrite, [options.file])
    result = load_result(options.policy)
    # A tree may read fewer columns than the effects do.
    encoder = (effect_model(result) if options.effects else result.policy).encoder
    values = open_file(options, encoder.names)
    sheet = values.sheet
    people = find_people(sheet, encoder)
    if not people.all():
        values = replace(values, sheet=replace(sheet, cells=sheet.cells[people]))
    X = pd.DataFrame(read_as_learned(values, encoder), index=range(people.sum()))
    empty = X.isna().to_numpy().all(axis=1)
    if len(X.columns) > 1 and empty.any():
        where = values.sheet.locate(X.columns[0], empty)
        note(f"{where} has no value, nor has any column that the policy reads. Is it a person?")
    added = _decide(result.policy, X, people, options.seed)
    if options.effects:
        effects = result.effects(X.set_index(np.flatnonzero(people))).reindex(range(len(people)))
        added |= {str(name): column.to_numpy() for name, column in effects.items()}
    if not result.certified:
        note(f"This policy is not certified. {result.caveat}")
    if unsupported := doubt(result):
        note(unsupported)

    if options.out:
        write_file(options.out, _encode(sheet, added, suffix))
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
    if (unsupported := policy.unsupported(X)).any():
        added["policy_unsupported"] = by_row(unsupported.astype(int), 0)
    return added | {_UNFAMILIAR: by_row(policy.unfamiliar(X).astype(int), 1)}


def _encode(sheet: Sheet, added: dict[str, Any], suffix: str) -> bytes:
    for name in filter(sheet.has, added):
        raise ValueError(f"{sheet.source} already has a column {name!r}. Rename or remove it.")
    table = pd.concat([sheet.cells, pd.DataFrame(added, sheet.cells.index)], axis=1)
    return encode_table(table, suffix, ";" if sheet.delimiter == ";" else ",")
