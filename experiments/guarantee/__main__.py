"""Run the study, resuming from the cache, and write its tables and figure."""

import argparse
from pathlib import Path

import pandas as pd

from experiments import runner, style
from experiments.guarantee import tables, tasks
from experiments.guarantee.figure import figure
from experiments.scenarios import CONFOUNDED, HARD, MAIN, NO_HARM, NULL, TUNING, UNSEEN, WEAK

_PAGE = """# The guarantee, measured

Written by `python -m experiments.guarantee --draws {draws}`. [The guarantee](../docs/guarantee.md)
explains the terms. Standard errors are in brackets after shares.

![Gain and breaches by scenario](guarantee.png)

## `fit` at its defaults

{guarantee}

## Beside EconML, and with one step taken out

Each cell is the mean share, then the number of breaches. The steps are taken out of the sharp rule.
"No Frank-Wolfe" thresholds the learners' own contrasts, which have no correction either.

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
    parser.add_argument("--draws", type=int, default=120, help="a quarter from the registries on")
    parser.add_argument("--compared", type=int, default=16, help="a quarter for tuning and unseen")
    parser.add_argument("--no-econml", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    given = parser.parse_args()

    def run(name: str, task: runner.Task, jobs: list[runner.Job]) -> pd.DataFrame:
        return runner.run(name, task, jobs, given.workers)

    own = TUNING + UNSEEN
    few, fewer = (range(given.compared // part) for part in (1, 4))
    jobs = runner.draws(MAIN + WEAK + HARD + NULL + NO_HARM, range(given.draws))
    jobs += runner.draws(CONFOUNDED + own, range(given.draws // 4))
    draws = run("guarantee", tasks.default, jobs)
    variants = run("variants", tasks.variants, runner.draws(MAIN, few))
    wrong = run("correction", tasks.correction, runner.draws(("linear", "poster", "binary"), few))
    jobs = runner.draws(MAIN, few) + runner.draws(own, fewer)
    compared = pd.concat([run("guarantee", tasks.default, jobs), variants])
    if not given.no_econml:
        from experiments import econml_pipeline

        peer = run("econml", econml_pipeline.task, jobs).assign(method="EconML")
        compared = pd.concat([compared, peer])

    page = _PAGE.format(
        draws=given.draws,
        guarantee=tables.guarantee(draws),
        main=tables.comparison(compared[compared.scenario.isin(MAIN)]),
        others=tables.comparison(compared[compared.scenario.isin(own)]),
        correction=tables.correction(wrong, variants),
    )
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "guarantee.md").write_text(page, encoding="utf-8")
    with style.paper():
        style.save(figure(draws, compared), given.out / "guarantee.png")
    print(page)


if __name__ == "__main__":
    main()
