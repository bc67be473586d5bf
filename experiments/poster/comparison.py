"""The smooth rule against the sharp rule and the EconML pipeline, on the same draws."""

import pandas as pd
from matplotlib.figure import Figure

from experiments import runner
from experiments.composed import Composed
from experiments.poster.bars import draw_bars
from experiments.poster.setting import Setting, score
from experiments.scenarios import SCENARIOS
from fwpolicy.report.plots.canvas import BLUE, GREY, add_legend, arm_colour, label, panels

_METHODS = {"smooth": arm_colour(2), "sharp": BLUE, "EconML": GREY}


def figures(setting: Setting) -> dict[str, Figure]:
    rows = measure(setting)
    figure, (axes,) = panels(1, 3.6)
    for method, bars in draw_bars(axes, rows, "share", "scenario", _METHODS).items():
        own = rows[rows.method == method].groupby("scenario", sort=False)
        axes.bar_label(bars, fmt="%.2f", fontsize=8, padding=1)
        axes.bar_label(bars, own.breach.sum(), label_type="center", color="white", fontsize=9)
    inside = f"In each bar: breaches in {setting.draws} draws"
    label(axes, inside, "share of the best gain", "Certified gain")
    add_legend(figure)
    return {"comparison": figure}


def measure(setting: Setting) -> pd.DataFrame:
    """Only EconML's rows are cached, so that a change to fwpolicy always shows."""
    jobs = runner.draws(setting.scenarios, range(setting.draws))
    rows = []
    for scenario, seed in jobs:
        fits = Composed(SCENARIOS[scenario].draw(setting.compared_rows, seed), seed=seed)
        paths = {"smooth": fits.smooth(betas=setting.compared_betas), "sharp": fits.sharp()}
        rows += [
            {"scenario": scenario, "seed": seed, "method": method}
            | score(scenario, fits.policy(path))
            for method, path in paths.items()
        ]
    tables = [pd.DataFrame(rows)]
    if setting.econml:
        from experiments.econml_pipeline import task

        tables.append(runner.run("econml", task, jobs).assign(method="EconML"))
    return pd.concat(tables, ignore_index=True)
