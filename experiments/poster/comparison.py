"""The smooth rule against the soft rule, the sharp rule and EconML, on the same draws."""

import pandas as pd
from matplotlib.figure import Figure

from experiments import runner, style
from experiments.composed import Composed
from experiments.poster.setting import Setting, score
from experiments.scenarios import SCENARIOS

_SOFT = "soft (the default)"
_METHODS = {_SOFT: style.BLUE, "sharp": style.SKY, "smooth": style.GREEN, "EconML": style.ORANGE}


def figures(setting: Setting) -> dict[str, Figure]:
    rows = measure(setting)
    study = (
        f"Certified gain over {setting.draws} draws, ± 1 standard error. "
        "Each bar holds its number of breaches"
    )
    figure, axes = style.panels(1, 1, 3.0, study)
    for method, bars in style.draw_bars(axes, rows, "share", "scenario", _METHODS).items():
        breaches = rows[rows.method == method].groupby("scenario", sort=False).breach.sum()
        axes.bar_label(bars, fmt="%.2f", fontsize=style.SMALL - 1, padding=1)
        for bar, count in zip(bars, breaches, strict=True):
            axes.text(bar.get_center()[0], 0.03, count, ha="center", color="white", weight="bold")
    axes.set_ylabel("share of the best gain")
    axes.margins(x=0.01)
    style.legend(figure)
    return {"comparison": figure}


def measure(setting: Setting) -> pd.DataFrame:
    """Only EconML's rows are cached, so that a change to fwpolicy always shows."""
    jobs = runner.draws(setting.scenarios, range(setting.draws))
    rows = []
    for scenario, seed in jobs:
        fits = Composed(SCENARIOS[scenario].draw(setting.compared_rows, seed), seed=seed)
        smooth = fits.smooth(betas=setting.compared_betas)
        paths = {_SOFT: fits.soft(), "sharp": fits.sharp(), "smooth": smooth}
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
