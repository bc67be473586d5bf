"""The smooth rule against the sharp rule and the EconML pipeline, on the same draws."""

import pandas as pd
from matplotlib.figure import Figure

from experiments import runner
from experiments.poster.bars import draw_bars
from experiments.poster.setting import Setting, fit, refit, score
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
        sharp = fit(SCENARIOS[scenario].draw(setting.compared_rows, seed), seed=seed)
        smooth = refit(sharp, rule="smooth", betas=setting.compared_betas)
        rows += [
            {"scenario": scenario, "seed": seed, "method": method} | score(scenario, fitted)
            for method, fitted in (("smooth", smooth), ("sharp", sharp))
        ]
    tables = [pd.DataFrame(rows)]
    if setting.econml:
        from experiments.econml_pipeline import task

        tables.append(runner.run("econml", task, jobs).assign(method="EconML"))
    return pd.concat(tables, ignore_index=True)
