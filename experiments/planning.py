"""How far off is `Result.plan`? Each first study's forecast, against studies of those sizes.

python -m experiments.planning [--draws N] [--workers N] [--out DIR]
"""

import pandas as pd

import fwpolicy as fw
from experiments import truth
from experiments.markdown import table
from experiments.runner import Rows
from experiments.scenarios import SCENARIOS
from experiments.short_study import main

FIRST_ROWS = {"small_trial": 600, "mild": 600, "handful": 500, "binary": 600, "rare": 1200}
TIMES = (1, 4, 16)
_SCORED_ROWS = 2**12


def task(scenario: str, seed: int) -> Rows:
    """Gains are shares of the best one. The first study is also the sample of its own size."""
    sizes, rows = [times * FIRST_ROWS[scenario] for times in TIMES], []
    people = truth.population(scenario).X[:_SCORED_ROWS]
    for k, size in enumerate(sizes):
        study = SCENARIOS[scenario].draw(size, len(sizes) * seed + k)
        roles = {name: getattr(study, name) for name in ("treatment", "outcome", "adverse")}
        result = fw.fit(study.X, **roles, max_harm=study.max_harm, seed=seed)
        if k == 0:
            plan = result.plan(sizes)
            plan[plan.filter(like="gain").columns] /= truth.best_gain(scenario)
        chance = result.policy.predict_proba(people)[:, 1]
        real = {"real_treated": chance.mean(), "real_gain": truth.score(scenario, chance).share}
        rows.append(plan.iloc[k].to_dict() | real)
    return rows


def page(rows: pd.DataFrame) -> str:
    lines = []
    for (scenario, size), own in rows.groupby(["scenario", "rows"], sort=False):
        # Every first study's range is tried on every other draw's policy.
        pairs = own.merge(own, "cross", suffixes=("", "_new")).query("seed != seed_new")
        inside = pairs.real_gain_new.between(pairs.gain_lower, pairs.gain_upper).mean()
        error = (own.gain - own.real_gain.mean()).abs().mean()
        means = own[["share_treated", "real_treated", "gain", "real_gain"]].mean()
        numbers = [f"{number:.2f}" for number in (*means, error)]
        lines.append([f"`{scenario}`", f"{size:,.0f}", *numbers, f"{inside:.0%}"])
    header = ["study", "rows", "treated: forecast", "treated: real", "gain: forecast", "gain: real"]
    return "\n\n".join(
        [
            "# Forecasts for a larger study",
            "Each forecast comes from one study of the smallest size. Gains are shares of the best "
            "gain within the limit, and real figures are means over new studies. The error is one "
            "forecast's mean distance from the real gain. The range aims to hold 90% of new "
            "studies' gains.",
            table([*header, "error", "in the range"], lines),
        ]
    )


if __name__ == "__main__":
    main("planning", task, FIRST_ROWS, page, default_draws=40)
