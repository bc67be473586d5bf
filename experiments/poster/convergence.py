"""How fast Frank-Wolfe closes in on the lower bound, with the textbook and the corrective step."""

from functools import partial
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

import fwpolicy as fw
from experiments.poster.setting import BETA, LAMBDAS, Setting, scaled_benefit
from fwpolicy.datasets import Simulation
from fwpolicy.frank_wolfe.settings import Step
from fwpolicy.report.plots.canvas import BLUE, GREY, RED, add_legend, label, panels

_SCENARIOS = ("poster", "threshold")
_STEPS = {"textbook": (RED, "textbook, 2/(k + 2)"), "corrective": (BLUE, "fully corrective")}
_AXES = {"rounds": "rounds, k", "seconds": "CPU seconds, once compiled"}


def figures(setting: Setting) -> dict[str, Figure]:
    rows = measure(setting)
    figure, every = panels(2 * len(_SCENARIOS), 2.8)
    for i, scenario in enumerate(_SCENARIOS):
        own = rows[rows.scenario == scenario]
        by_round, by_time = every[2 * i : 2 * i + 2]
        by_time.sharey(by_round)
        for axes, (column, words) in zip((by_round, by_time), _AXES.items(), strict=True):
            for step, (colour, name) in _STEPS.items():
                line = own[own.step == step]
                axes.loglog(line[column], line.excess, "o-", color=colour, label=name)
            axes.xaxis.set_minor_formatter(NullFormatter())
            label(axes, words, "L over its lower bound", f"{scenario}, n = {setting.rows:,}")
        by_time.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        by_time.xaxis.set_major_formatter("{x:g}")
        first, ends = own[own.step == "textbook"].iloc[0], np.array([1, own.rounds.max()])
        by_round.loglog(ends, first.excess * first.rounds / ends, ":", color=GREY, label="1/k")
    add_legend(figure)
    return {"convergence": figure}


def measure(setting: Setting) -> pd.DataFrame:
    """The excess over the row-by-row minimum, averaged over `LAMBDAS`, for the true contrasts."""
    studies = {name: fw.datasets.simulate(name, setting.rows) for name in _SCENARIOS}
    rows = []
    for step, counts in setting.rounds.items():
        for rounds in counts:
            for name, study in studies.items():
                run = partial(_excess, study, step, rounds)
                excess = run()
                seconds = min(repeat(run, timer=process_time, number=1, repeat=3))
                rows.append((name, step, rounds, excess, seconds))
    return pd.DataFrame(rows, columns=["scenario", "step", "rounds", "excess", "seconds"])


def _excess(study: Simulation, step: Step, rounds: int) -> float:
    path = fw.solve(
        study.X,
        benefit=scaled_benefit(study),
        harm=study.harm,
        lambdas=LAMBDAS,
        betas=[BETA],
        step=step,
        rounds=rounds,
    )
    return float(np.mean(path.excess))
