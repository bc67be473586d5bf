"""How often do the bounds of `Result.effects` cover a person's true benefit and harm?

python -m experiments.effects [--draws N] [--workers N] [--out DIR]
"""

import numpy as np
import pandas as pd

from experiments.markdown import table
from experiments.outside import INSTANCES, acic
from experiments.runner import Rows
from experiments.scenarios import MAIN, SCENARIOS, WEAK
from experiments.short_study import main
from experiments.tables import Table

ACIC = "ACIC as observed"
_FRESH = 1000


def task(scenario: str, seed: int) -> Rows:
    if scenario == ACIC:
        known = acic(INSTANCES[seed % len(INSTANCES)], seed=seed // len(INSTANCES))
        study, people = known.table, known.people[known.fresh]
        truth = {"benefit": known.benefit[known.fresh], "harm": known.harm[known.fresh]}
    else:
        own, fresh = SCENARIOS[scenario].draw(seed=seed), SCENARIOS[scenario].draw(_FRESH, 2**31)
        study = Table(own.X, own.treatment, own.outcome, own.adverse, own.max_harm)
        people, truth = fresh.X, {"benefit": fresh.benefit, "harm": fresh.harm}
    result = study.fit(seed)
    effects, rows = result.effects(people), []
    widest = np.diff(result.learned.model.extremes, axis=0)[0] * result.learned.model.units
    for (name, true), most in zip(truth.items(), widest, strict=True):
        estimate, lower, upper = (effects[name + end] for end in ("", "_lower", "_upper"))
        # Without overlap the bounds are the whole range, and cover trivially.
        found = {"covered": (lower <= true) & (true <= upper), "margin": (upper - lower) / 2}
        found = pd.DataFrame(found | {"error": (estimate - true) ** 2})[
            upper - lower < 0.999 * most
        ]
        rows.append({"effect": name, **found.mean()})
    return rows


def page(rows: pd.DataFrame) -> str:
    lines = []
    for scenario, own in rows.groupby("scenario", sort=False):
        cells = [
            (f"{of.covered.mean():.0%}", f"{of.margin.mean():.3f}", f"{of.error.mean() ** 0.5:.3f}")
            for _, of in own.groupby("effect", sort=False)
        ]
        lines.append([scenario, *cells[0], *cells[1]])
    names = ("covered", "half-width", "error")
    header = ["study", *(f"{effect}: {name}" for effect in ("benefit", "harm") for name in names)]
    return "\n\n".join(
        [
            "# The bounds on each person's effects",
            "The share of new people whose true effect lies between its two bounds, which aim at "
            "90%. The error is the root mean square one. People without overlap are left out.",
            table(header, lines),
        ]
    )


if __name__ == "__main__":
    main("effects", task, [*MAIN, *WEAK, ACIC], page, default_draws=20)
