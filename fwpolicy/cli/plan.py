"""`fwpolicy plan`: what a study of another size can be expected to give."""

from argparse import Namespace
from pathlib import Path
from textwrap import fill

import pandas as pd

from fwpolicy.api.result import Result
from fwpolicy.cli.as_json import show_json
from fwpolicy.cli.console import note, show
from fwpolicy.cli.folder import check_free, load_result, write_file
from fwpolicy.report import planning
from fwpolicy.report.text import WIDTH, aligned


def run(options: Namespace) -> None:
    if options.out:
        if options.out.suffix.lower() not in (".png", ".svg", ".csv"):
            raise ValueError(f"--out must end in .png, .svg or .csv, unlike {options.out.name}.")
        check_free([options.out], options.overwrite)
    result = load_result(options.policy)
    plan = result.plan(options.rows or None)
    if options.out:
        write_file(options.out, _encode(result, plan, options.out))
        note(f"Wrote {options.out}.")
    if options.json:
        show_json({"rows": result.facts.rows, "plan": plan.to_dict("records")})
    else:
        said = f"This study has {result.facts.rows:,} rows. {planning.ASSUMED}"
        show(f"{aligned(planning.table(result, plan))}\n\n{fill(said, WIDTH)}")


def _encode(result: Result, plan: pd.DataFrame, path: Path) -> bytes:
    if path.suffix.lower() == ".csv":
        return plan.to_csv(index=False).encode()
    from fwpolicy import plots  # matplotlib is slow to import.
    from fwpolicy.report.export import export

    figure = plots.plan(result, plan.rows.tolist())
    return export(figure, "png" if path.suffix.lower() == ".png" else "svg")
