"""`fwpolicy explain`: why a saved policy gives one person of a file their arm."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from fwpolicy.api.effects import effect_model
from fwpolicy.cli.as_json import show_json
from fwpolicy.cli.columns import open_file
from fwpolicy.cli.console import show
from fwpolicy.cli.folder import load_result
from fwpolicy.cli.people import find_people
from fwpolicy.cli.study import read_as_learned
from fwpolicy.io.tables import Sheet
from fwpolicy.study.table import label
from fwpolicy.study.thresholds import counted


def run(options: Namespace) -> None:
    result = load_result(options.policy)
    encoder = effect_model(result).encoder
    values = open_file(options, encoder.names)
    people = find_people(values.sheet, encoder)
    values = replace(values, sheet=replace(values.sheet, cells=values.sheet.cells[people]))
    # The whole file shows how its numbers and dates are written, where one row may not.
    X = pd.DataFrame(read_as_learned(values, encoder), index=range(people.sum()))
    found = result.explain(X.iloc[[_find_row(values.sheet, options)]])
    if not options.json:
        show(str(found))
        return
    show_json(
        {
            "arm": found.arm,
            "chances": {label(arm): chance for arm, chance in found.chances.items()},
            "effects": found.effects.to_dict(),
            "rank": found.rank,
            "cut": found.cut,
            "left_out": found.left_out,
            "covariates": found.covariates.to_dict("index"),
        }
    )


def _find_row(sheet: Sheet, options: Namespace) -> int:
    count = len(sheet.cells)
    if options.where:
        name, _, wanted = options.where.partition("=")
        cells = sheet.cells.iloc[:, sheet.position(name)]
        matches = np.flatnonzero([label(cell).strip() == wanted.strip() for cell in cells])
        if len(matches) != 1:
            raise ValueError(
                f"--where must pick one person, as in id=1042, but {options.where!r} picks "
                f"{counted(len(matches), 'row')} of {sheet.source}."
            )
        return int(matches[0])
    row = 1 if options.row is None and count == 1 else options.row
    if row not in range(1, count + 1):
        raise ValueError(
            f"{sheet.source} has {counted(count, 'row')} of people. Pick one with --row, counting "
            "from 1, or with --where COLUMN=VALUE."
        )
    return int(row - 1)
