"""Policies and effects on outside benchmarks, beside the peers'.

python -m experiments.acic [--methods NAME ...] [--tasks NAME ...] [--draws N] [--workers N]

Each draw of an ACIC instance pairs it with another for the adverse event. Nie–Wager's settings get
ten times as many draws. Each method has a cache of its own, `acic_NAME`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import grf_pipeline, markdown, runner
from experiments.outside import INSTANCES, SETTINGS, KnownStudy, acic, nie_wager

Found = tuple[np.ndarray | None, np.ndarray | None]
"""Each person's chance of treatment and estimated benefit, where a method gives them."""

TASKS = {"randomised": INSTANCES, "observed": INSTANCES, "nie_wager": SETTINGS}


def fwpolicy(study: KnownStudy, seed: int) -> Found:
    result = study.table.fit(seed)
    benefit = result.effects(study.people)["benefit"].to_numpy()
    return result.policy.predict_proba(study.people)[:, 1], benefit


def grf(study: KnownStudy, seed: int) -> Found:
    return grf_pipeline.fit_grf(study.table, study.people, seed)[:2]


def econml(study: KnownStudy, seed: int) -> Found:
    from experiments.econml_pipeline import fit_econml

    return fit_econml(study.table, seed)(study.people), None


def lightgbm(study: KnownStudy, seed: int) -> Found:
    """One untuned model of the outcome, on the raw columns and the arm."""
    from lightgbm import LGBMRegressor

    columns = pd.get_dummies(pd.DataFrame(study.people)).astype(float)
    model = LGBMRegressor(random_state=seed, verbose=-1)
    model.fit(columns[~study.fresh].assign(arm=study.table.treatment), study.table.outcome)
    return None, model.predict(columns.assign(arm=1)) - model.predict(columns.assign(arm=0))


METHODS: dict[str, Callable[[KnownStudy, int], Found]] = {
    "fwpolicy": fwpolicy,
    "grf": grf,
    "EconML": econml,
    "LightGBM": lightgbm,
}


def draw(scenario: str, seed: int) -> KnownStudy:
    kind, which = scenario.split()
    if kind == "nie_wager":
        return nie_wager(which, seed=seed)
    return acic(int(which), randomised=kind == "randomised", seed=seed)


def task(method: str, scenario: str, seed: int) -> runner.Rows:
    study, kind = draw(scenario, seed), scenario.split()[0]
    chance, benefit = METHODS[method](study, seed)
    row = {"kind": kind, "squared_error": None if benefit is None else study.squared_error(benefit)}
    return [row | ({} if chance is None or kind == "nie_wager" else study.score(chance))]


def scores(rows: pd.DataFrame) -> dict[str, str]:
    """One method's column of the table."""
    rows = rows.reindex(columns=["scenario", "kind", "share", "breach", "squared_error"])
    rows = rows.astype({"share": float, "squared_error": float})
    randomised, observed, settings = (rows[rows.kind == kind] for kind in TASKS)
    errors = settings.groupby("scenario").squared_error.mean()
    found = {
        "ACIC, share, arms randomised": markdown.mean(randomised.share),
        "ACIC, share, arms as observed": markdown.mean(observed.share),
        "ACIC, breaches": markdown.count(rows.breach),
        "ACIC as observed, error of the benefit": markdown.mean(observed.squared_error**0.5),
        "Nie–Wager A to D, summed squared error": f"{errors.sum(min_count=len(SETTINGS)):.3f}",
        **{f"of which {s}": f"{errors.get(f'nie_wager {s}', np.nan):.3f}" for s in SETTINGS},
    }
    return {name: "" if cell.startswith("nan") else cell for name, cell in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--peer-draws", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    options, columns = parser.parse_args(), {}
    for method in options.methods:
        if method == "grf" and (reason := grf_pipeline.absence()):
            print(f"Skipping grf: {reason}.")
            continue
        draws = options.draws if method == "fwpolicy" else options.peer_draws
        jobs = [
            (f"{kind} {which}", seed)
            for kind in options.tasks
            if (method, kind) not in (("EconML", "nie_wager"), ("LightGBM", "randomised"))
            for seed in range(draws * (10 if kind == "nie_wager" else 1))
            for which in TASKS[kind]
        ]
        rows = runner.run(f"acic_{method}", partial(task, method), jobs, options.workers)
        if method == "fwpolicy" and draws > options.peer_draws:
            columns["fwpolicy, more draws"] = scores(rows)
            rows = rows[rows.seed < options.peer_draws * np.where(rows.kind == "nie_wager", 10, 1)]
        columns[method] = scores(rows)
    found = pd.DataFrame(columns)
    text = markdown.page(
        f"acic --draws {options.draws} --peer-draws {options.peer_draws}",
        "Outside benchmarks",
        "Means, with standard errors. All columns but that of more draws share their studies. "
        "A share is of the best gain within the limit, over all 4,802 "
        "people. The error is the root mean square one, on the tenth of them that no method saw.",
        markdown.table(["score", *found], found.itertuples()),
    )
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "acic.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
