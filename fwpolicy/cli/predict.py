"""`fwpolicy predict`: the user's table as it was written, with the policy's arm beside each row."""

import sys
import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from fwpolicy.atomic import replacing
from fwpolicy.cli.as_json import show_json
from fwpolicy.cli.columns import open_file
from fwpolicy.cli.console import note
from fwpolicy.cli.folder import check_free, load_result
from fwpolicy.cli.study import read_as_learned
from fwpolicy.files import Sheet, encode_table, format_of
from fwpolicy.policy import Policy, UnfamiliarValuesWarning
from fwpolicy.study.table import label

_ARM, _UNFAMILIAR = "policy_arm", "policy_unfamiliar"


def run(options: Namespace) -> None:
    suffix = format_of(options.out) if options.out else ".csv"
    if options.out:
        check_free([options.out], options.overwrite, [options.file])
    result = load_result(options.policy)
    values = open_file(options, result.policy.columns)
    X = pd.DataFrame(read_as_learned(values, result.policy))
    empty = X.isna().to_numpy().all(axis=1)
    if len(X.columns) > 1 and empty.any():
        where = values.sheet.locate(X.columns[0], empty)
        note(f"{where} has no value, nor has any column that the policy reads. Is it a person?")
    added = _decide(result.policy, X, options.seed)
    if not result.certified:
        note(f"This policy is not certified. {result.caveat}")

    if options.out:
        content = _encode(values.sheet, added, suffix)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(options.out) as file:
            file.write(content)
    elif not options.json:
        sys.stdout.buffer.write(_encode(values.sheet, added, suffix))

    counts = {label(arm): int((added[_ARM] == arm).sum()) for arm in result.policy.arms}
    if options.json:
        columns = {name: column.tolist() for name, column in added.items()}
        rest = {"files": [str(options.out)]} if options.out else columns
        unfamiliar = int(added[_UNFAMILIAR].sum())
        show_json({"rows": len(X), "counts": counts, "unfamiliar": unfamiliar} | rest)
    elif options.out:
        given = ", ".join(f"{count:,} to arm {arm}" for arm, count in counts.items())
        note(f"Wrote {len(X):,} rows to {options.out}: {given}.")


def _decide(policy: Policy, X: pd.DataFrame, seed: int | None) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=UnfamiliarValuesWarning):
        chances = policy.predict_proba(X)
    drawn = int((chances.max(axis=1) < 1).sum())
    if drawn and seed is None:
        raise ValueError(
            f"The policy gives {drawn:,} of these rows a fractional chance, so their arms must be "
            "drawn. Pass --seed."
        )
    added = {_ARM: policy.predict(X, seed=seed)}
    if drawn:
        by_arm = zip(policy.arms, chances.T, strict=True)
        added |= {f"policy_chance_{label(arm)}": chance for arm, chance in by_arm}
    return added | {_UNFAMILIAR: policy.unfamiliar(X).astype(int)}


def _encode(sheet: Sheet, added: dict[str, Any], suffix: str) -> bytes:
    for name in filter(sheet.has, added):
        raise ValueError(f"{sheet.source} already has a column {name!r}. Rename or remove it.")
    table = pd.concat([sheet.cells, pd.DataFrame(added, sheet.cells.index)], axis=1)
    return encode_table(table, suffix, ";" if sheet.delimiter == ";" else ",")
