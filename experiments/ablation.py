"""What the hull and the sieve each add to the default learners, on Nie and Wager's settings.

python -m experiments.ablation [--draws N] [--workers N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from experiments import markdown, runner
from experiments.outside import SETTINGS, nie_wager
from fwpolicy import steps

VARIANTS = {
    "plug-in": {"hull": False, "sieve": False},
    "with the sieve": {"hull": False, "sieve": True},
    "with the hull": {"hull": True, "sieve": False},
    "with both": {"hull": True, "sieve": True},
}
STEPS = {"sieve adds": "with the hull", "hull adds": "with the sieve"}


def task(setting: str, seed: int) -> runner.Rows:
    """Every variant shares one fit of the nuisances, and is scored on fresh rows."""
    known = nie_wager(setting, seed=seed)
    table, truth = known.table, known.benefit[known.fresh]
    study = steps.read_study(table.X, treatment=table.treatment, outcome=table.outcome)
    problem, nuisances = steps.read_problem(study), steps.fit_nuisances(study, seed=seed)
    fresh, rows = study.encoder.features(known.people[known.fresh]), []
    for variant, parts in VARIANTS.items():
        contrasts = steps.correct_contrasts(study, nuisances, problem, seed=seed, **parts)
        functions = steps.sharp_path(study, contrasts, problem).rankings.functions
        benefit = np.mean([each(fresh)[:, 0, 0] for each in functions], axis=0)
        benefit *= problem.criteria["gain"].unit
        net = truth - truth.mean()
        regret = np.mean(net.clip(0) - net * (benefit > truth.mean()))
        rows.append(
            {"variant": variant, "error": np.mean((benefit - truth) ** 2), "regret": regret}
        )
    return rows


def compare(rows: pd.DataFrame, score: str) -> str:
    wide = rows.pivot(index=["scenario", "seed"], columns="variant", values=score)[list(VARIANTS)]
    for step, without in STEPS.items():
        wide[step] = wide["with both"] - wide[without]
    groups = [*wide.groupby("scenario"), ("sum", wide.groupby("seed").sum())]
    lines = [
        [name, *(f"{own[c].mean():.4f} ({own[c].sem():.4f})" for c in own)] for name, own in groups
    ]
    return markdown.table(["setting", *wide], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("paper_figures"))
    given = parser.parse_args()
    rows = runner.run("ablation", task, runner.draws(SETTINGS, range(given.draws)), given.workers)
    text = markdown.page(
        f"ablation --draws {given.draws}",
        "What the hull and the sieve add",
        "Nie and Wager's settings at 2,000 rows, with the default learners. Means, with standard "
        "errors. The last two columns are paired changes from adding that step last.",
        "## Mean squared error of the benefit",
        compare(rows, "error"),
        "## Regret",
        "Treatment costs the mean benefit, and is given where the estimate is above that.",
        compare(rows, "regret"),
    )
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "ablation.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
