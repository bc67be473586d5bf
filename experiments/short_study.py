"""The command line of a simulation that writes one Markdown page."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from experiments.runner import Task, draws, run


def main(
    name: str,
    task: Task,
    scenarios: Iterable[str],
    page: Callable[[pd.DataFrame], str],
    default_draws: int = 200,
) -> None:
    parser = argparse.ArgumentParser(f"python -m experiments.{name}")
    parser.add_argument(
        "--draws", type=int, default=default_draws, help="studies for each line of the table"
    )
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    arguments = parser.parse_args()
    rows = run(name, task, draws(scenarios, range(arguments.draws)), arguments.workers)
    text = f"{page(rows)}\n\nWritten by `{parser.prog} --draws {arguments.draws}`.\n"
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
