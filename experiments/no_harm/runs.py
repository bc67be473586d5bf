"""Which jobs to run, under two cache names: the paper's methods, and the package's default."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from experiments.no_harm.default import run_default
from experiments.no_harm.optimisers import run_optimisers
from experiments.no_harm.recipe import run_recipe
from experiments.no_harm.theorems import run_coverage, run_default_regret, run_paper_regret
from experiments.runner import Job, Rows, Task, draws, run

PAPER_CACHE, DEFAULT_CACHE = "no_harm_paper", "no_harm_default"


@dataclass(frozen=True)
class Plan:
    """A scenario is a data set's name, or a check's name and a data set or a number of rows."""

    paper: list[Job]
    default: list[Job]


def _sized(check: str, sizes: list[int], count: int) -> list[Job]:
    return draws([f"{check} {rows}" for rows in sizes], range(count))


_REALISATIONS = draws(["IHDP", "JOBS"], range(100))
_OPTIMISERS = ["optimisers IHDP", "optimisers JOBS"]
_SIZES = [500, 2000, 8000, 32000]
FULL = Plan(
    paper=_REALISATIONS
    + draws(_OPTIMISERS, range(100))
    + _sized("coverage", [1000, 4000], 400)
    + _sized("regret", _SIZES, 40),
    default=_sized("regret", _SIZES, 10) + _REALISATIONS,
)
_FEW_REGRETS = _sized("regret", [800, 1000], 1)
QUICK = Plan(
    paper=draws(["IHDP", "JOBS"], range(2))
    + draws(_OPTIMISERS[:1], [0])
    + _sized("coverage", [1000], 4)
    + _FEW_REGRETS,
    default=draws(["IHDP"], [0]) + _FEW_REGRETS,
)


def run_plan(plan: Plan, workers: int, cache: Path) -> dict[str, pd.DataFrame]:
    """The rows of each part: "realisations", "optimisers", "coverage" and "regret"."""
    rows = pd.concat(
        [
            run(PAPER_CACHE, paper_task, plan.paper, workers, cache=cache).assign(source="paper"),
            run(DEFAULT_CACHE, default_task, plan.default, workers, cache=cache).assign(
                source="default"
            ),
        ],
        ignore_index=True,
    )
    return {str(part): own.dropna(axis=1, how="all") for part, own in rows.groupby("part")}


def paper_task(scenario: str, seed: int) -> Rows:
    check, _, name = scenario.partition(" ")
    if check == "optimisers":
        return [row | {"part": check, "scenario": name} for row in run_optimisers(name, seed)]
    checks = {"coverage": run_coverage, "regret": run_paper_regret}
    return _dispatch(scenario, seed, run_recipe, checks)


def default_task(scenario: str, seed: int) -> Rows:
    return _dispatch(scenario, seed, run_default, {"regret": run_default_regret})


def _dispatch(
    scenario: str, seed: int, realisation: Task, checks: Mapping[str, Callable[[int, int], Rows]]
) -> Rows:
    name, _, size = scenario.partition(" ")
    if size:
        return [row | {"part": name, "rows": int(size)} for row in checks[name](int(size), seed)]
    return [row | {"part": "realisations"} for row in realisation(name, seed)]
