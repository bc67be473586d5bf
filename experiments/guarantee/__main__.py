"""Run the study, resuming from the cache, and write its tables and figure."""

import argparse
from pathlib import Path

import pandas as pd

from experiments import runner
from experiments.guarantee import tables, tasks
from experiments.markdown import refresh_manual
from experiments.scenarios import HARD, MAIN, NULL, TUNING, UNSEEN

_PAGE = """# The guarantee, measured

Written by `python -m experiments.guarantee`. [The guarantee](../docs/guarantee.md) explains the
terms. Standard errors are in brackets after shares.

![Gain and breaches by scenario](guarantee.png)

## `fit` at its defaults

{guarantee}

## Beside EconML, and with one step taken out

Each cell is the mean share, then the number of breaches. "No Frank-Wolfe" thresholds the learners'
own contrasts, which have no correction either.

{main}

On the other scenarios:

{others}

## The correction

Learners that ignore the covariates, with a known propensity: without → with the correction.

{correction}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--draws", type=int, default=400, help="a quarter for tuning and unseen")
    parser.add_argument("--compared", type=int, default=40, help="a quarter for tuning and unseen")
    parser.add_argument("--no-econml", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    given = parser.parse_args()

    def run(name: str, task: runner.Task, jobs: list[runner.Job]) -> pd.DataFrame:
        return runner.run(name, task, jobs, given.workers)

    own = TUNING + UNSEEN
    few, fewer = (range(given.compared // part) for part in (1, 4))
    jobs = runner.draws(MAIN + HARD + NULL, range(given.draws))
    draws = run("guarantee", tasks.default, jobs + runner.draws(own, range(given.draws // 4)))
    variants = run("variants", tasks.variants, runner.draws(MAIN, few))
    wrong = run("correction", tasks.correction, runner.draws(("linear", "poster", "binary"), few))
    compared = pd.concat([variants, run("guarantee", tasks.default, runner.draws(own, fewer))])
    if not given.no_econml:
        from experiments import econml_pipeline

        jobs = runner.draws(MAIN, few) + runner.draws(own, fewer)
        peer = run("econml", econml_pipeline.task, jobs).assign(method="EconML")
        compared = pd.concat([compared, peer])

    measured = tables.guarantee(draws)
    page = _PAGE.format(
        guarantee=measured,
        main=tables.comparison(compared[compared.scenario.isin(MAIN)]),
        others=tables.comparison(compared[compared.scenario.isin(own)]),
        correction=tables.correction(wrong, variants),
    )
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "guarantee.md").write_text(page, encoding="utf-8")
    tables.figure(draws, compared).savefig(given.out / "guarantee.png", dpi=100)
    refresh_manual(given.out, "guarantee", measured)
    print(page)


if __name__ == "__main__":
    main()
