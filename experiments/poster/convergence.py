"""How fast Frank-Wolfe closes in on the lower bound, with the textbook and the corrective step."""

from functools import partial
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

import fwpolicy as fw
from experiments import style
from experiments.poster.setting import BETA, LAMBDAS, Setting, scaled_benefit
from fwpolicy.datasets import Simulation
from fwpolicy.frank_wolfe.settings import Step

_SCENARIOS = ("poster", "threshold")
_STEPS = {
    "textbook": (style.RED, "s", "textbook step, 2/(k + 2)"),
    "corrective": (style.BLUE, "o", "fully corrective step"),
}
_AXES = {"rounds": "rounds, k", "seconds": "CPU seconds, once compiled"}


def figures(setting: Setting) -> dict[str, Figure]:
    rows = measure(setting)
    study = f"One draw of each study, n = {setting.rows:,}: means over {len(LAMBDAS)} values of λ"
    figure, every = style.panels(
        len(_SCENARIOS), len(_AXES), 4.6, study, sharex="col", sharey="row"
    )
    for scenario, (by_round, by_time) in zip(_SCENARIOS, every, strict=True):
        own = rows[rows.scenario == scenario]
        for axes, column in zip((by_round, by_time), _AXES, strict=True):
            for step, (colour, marker, name) in _STEPS.items():
                line = own[own.step == step]
                axes.loglog(line[column], line.excess, marker=marker, color=colour, label=name)
            axes.set_title(f"“{scenario}”, by {column}")
        first, ends = own[own.step == "textbook"].iloc[0], np.array([1, own.rounds.max()])
        by_round.loglog(ends, first.excess * first.rounds / ends, ":", c=style.GREY, label="1/k")
        by_round.set_ylabel("excess: L minus its lower bound")
    for axes, words in zip(every[-1], _AXES.values(), strict=True):
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel(words)
    style.legend(figure)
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
