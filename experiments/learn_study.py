"""Measure `learn`: its guarantee in JAX's precision, and its gain beside that of `fit`."""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import fwpolicy as fw
from experiments import runner, truth
from experiments.markdown import count, mean, page, table, verdict
from experiments.scenarios import MAIN, SCENARIOS

ROWS = 1000
OTHERS = (
    *("few_events", "small_arm", "never_treated", "two_binary"),
    *("plain_registry", "two_dates", "site_numbers", "seasons", "hot_spots", "three_way"),
)
BEYOND_ITS_BALANCE = ("site_slopes", "weekends", "many_doctors", "nights", "faint_sites")
_COLUMNS, _SCORED_ROWS = 10, 2**13
_OUTPUT = Path(__file__).parents[1] / "paper_figures" / "learn.md"


def _arguments(study: Any) -> dict[str, Any]:
    return {name: getattr(study, name) for name in ("treatment", "outcome", "adverse", "max_harm")}


def _numbers(X: Any) -> np.ndarray:
    """Dates and categories as codes. Constant columns fill it out, so that all share a program."""
    if isinstance(X, pd.DataFrame):
        X = X.apply(lambda c: c.cat.codes if c.dtype == "category" else pd.to_numeric(c))
    return np.pad(np.asarray(X, float), ((0, 0), (0, _COLUMNS - X.shape[1])))


@cache
def _fresh(name: str) -> np.ndarray:
    return _numbers(truth.population(name).X[:_SCORED_ROWS])


def _scored(name: str, policy: Any) -> dict[str, Any]:
    return truth.score(name, policy.predict_proba(_fresh(name)))._asdict()


def _learned(name: str, seed: int, study: Any) -> dict[str, Any]:
    try:
        learned = fw.learn(jax.random.key(seed), _numbers(study.X), **_arguments(study))
    except ValueError:  # Under a transformation, it would have treated nobody.
        return {"share": 0.0, "breach": False, "gain_missed": False, "certified": False}
    row = _scored(name, learned)
    return row | {"gain_missed": bool(learned.gain.lower > row["gain"] + 1e-7), "certified": True}


def small(name: str, seed: int) -> runner.Rows:
    return [_learned(name, seed, SCENARIOS[name].draw(ROWS, seed))]


def own_size(name: str, seed: int) -> runner.Rows:
    return [_learned(name, seed, SCENARIOS[name].draw(None, seed))]


def _fitted(name: str, seed: int, rows: int | None) -> runner.Rows:
    study = SCENARIOS[name].draw(rows, seed)
    return [_scored(name, fw.fit(study.X, **_arguments(study), seed=seed).policy)]


def fit_small(name: str, seed: int) -> runner.Rows:
    return _fitted(name, seed, ROWS)


def fit_own_size(name: str, seed: int) -> runner.Rows:
    return _fitted(name, seed, None)


def guarantee(draws: pd.DataFrame) -> str:
    groups = [*((f"`{n}`", each) for n, each in draws.groupby("scenario", sort=False))]
    rows = [
        [
            name,
            mean(own.share),
            f"{own.certified.mean():.0%}",
            *map(count, (own.breach, own.gain_missed)),
        ]
        for name, own in [*groups, ("pooled", draws)]
    ]
    header = ["scenario", "share", "certified", "breaches", "`gain.lower` misses"]
    flags = dict(iter(draws.groupby("scenario").breach))
    return f"{table(header, rows)}\n\n{verdict('Breaches', flags)}"


def beside_fit(learned: pd.DataFrame, fitted: pd.DataFrame) -> str:
    both = learned.merge(fitted, on=["scenario", "seed"], suffixes=("", "_fit"))
    groups = [*((f"`{n}`", each) for n, each in both.groupby("scenario", sort=False))]
    rows = [
        [
            name,
            len(own),
            *np.round([own.share.mean(), own.share_fit.mean()], 3),
            mean(own.share - own.share_fit),
        ]
        for name, own in [*groups, ("pooled", both)]
    ]
    return table(["scenario", "draws", "`learn`", "`fit`", "difference"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="of each main scenario")
    parser.add_argument("--others", type=int, default=100, help="of each hard case and registry")
    parser.add_argument("--paired", type=int, default=40, help="with fit, at 1,000 rows")
    parser.add_argument("--own-size", type=int, default=10, help="with fit, at their own sizes")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    def run(task: runner.Task, names: tuple[str, ...], draws: int) -> pd.DataFrame:
        jobs = runner.draws(names, range(draws))
        return runner.run(f"learn_{task.__name__}", task, jobs, options.workers)

    main_draws = run(small, MAIN, options.draws)
    sections = {
        f"The guarantee, {ROWS:,} rows": guarantee(main_draws),
        f"Hard cases and registries, {ROWS:,} rows": guarantee(run(small, OTHERS, options.others)),
        "Confounders that it cannot balance, and should refuse": guarantee(
            run(small, BEYOND_ITS_BALANCE, options.others)
        ),
        f"Share beside `fit`, {ROWS:,} rows": beside_fit(
            main_draws, run(fit_small, MAIN, options.paired)
        ),
        "Share beside `fit`, at the scenarios' own sizes": beside_fit(
            *(run(task, MAIN, options.own_size) for task in (own_size, fit_own_size))
        ),
    }
    setting = (
        f"`learn` runs in {jax.numpy.result_type(float)}, with estimated propensities. "
        f"Policies are scored on {_SCORED_ROWS:,} Sobol points. Standard errors are in brackets."
    )
    parts = [f"## {title}\n\n{text}" for title, text in sections.items()]
    _OUTPUT.write_text(page("learn_study", "`learn` in simulation", setting, *parts))


if __name__ == "__main__":
    main()
