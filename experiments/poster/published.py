"""The poster's own three figures, from one draw of its study."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import fwpolicy as fw
from experiments.composed import Composed
from experiments.poster.setting import BETA, LAMBDAS, Setting, scaled_benefit
from fwpolicy.datasets import Simulation
from fwpolicy.frank_wolfe import Path, link
from fwpolicy.report.plots.canvas import BLUE, GREY, INK, RED, add_legend, label, panels

_SHOWN_LAMBDAS = (0.0, 3.0, 8.0)


class Paths(NamedTuple):
    """The solutions for the true contrasts, and for the cross-fitted plug-in (T-learner) ones."""

    oracle: Path
    estimate: Path


def figures(setting: Setting) -> dict[str, Figure]:
    study = fw.datasets.simulate("poster", setting.rows)
    paths = solve_both(study)
    return {
        "setting": _draw_setting(study),
        "lagrangian": _draw_lagrangian(study, paths),
        "policies": _draw_policies(study, paths),
    }


def solve_both(study: Simulation) -> Paths:
    nuisances = Composed(study).nuisances
    benefit, harm = (np.diff(nuisances.held_out(name))[:, 0] for name in ("outcome", "adverse"))
    contrasts = (scaled_benefit(study), study.harm), (benefit / np.ptp(study.outcome), harm)
    grid = {"lambdas": LAMBDAS, "betas": [BETA], "max_harm": study.max_harm}
    return Paths(*(fw.solve(study.X, benefit=b, harm=h, **grid) for b, h in contrasts))


def true_terms(
    psi: np.ndarray, benefit: np.ndarray, harm: np.ndarray, max_harm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """L, R and S under the given contrasts, for one ψ at each of `LAMBDAS`."""
    risk = np.mean(psi**2 - 2 * psi * benefit, axis=-1)
    constraint = np.mean(np.asarray(link(psi, BETA)) * harm, axis=-1) - max_harm
    return risk + np.array(LAMBDAS) * constraint, risk, constraint


def _draw_setting(study: Simulation) -> Figure:
    # One noise term drives both potential adverse events, as on the poster.
    events = np.random.default_rng(1).random((len(study.X), 1)) < study.adverse_means
    shown = {
        "Sign of Δμ": (study.benefit > 0, "negative", "positive"),
        "ξ(1): event if treated": (events[:, 1], "no", "yes"),
        "ξ(0): event if not treated": (events[:, 0], "no", "yes"),
        "Sign of Δν": (study.harm > 0, "negative", "positive"),
    }
    figure, every = panels(4, 3.3)
    for axes, (title, (flags, *words)) in zip(every, shown.items(), strict=True):
        for flag, word, colour in zip((False, True), words, (BLUE, RED), strict=True):
            x1, x2 = study.X[flags == flag, :2].T
            axes.scatter(x1, x2, s=9, c=colour, linewidths=0, antialiased=False, label=word)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False, fontsize=8)
        label(axes, "X1", "X2", title)
    return figure


def _draw_lagrangian(study: Simulation, paths: Paths) -> Figure:
    figure, every = panels(2, 3.4)
    every[1].sharey(every[0])
    for axes, (name, path) in zip(every, paths._asdict().items(), strict=True):
        psi = np.asarray(path.psi(study.X))[0]
        true = true_terms(psi, scaled_benefit(study), study.harm, study.max_harm)
        own = path.lagrangian, path.risk, path.constraint
        terms = zip(("L", "R", "S"), (INK, BLUE, RED), true, own, strict=True)
        for term, colour, truly, as_estimated in terms:
            axes.plot(LAMBDAS, truly, ".-", color=colour, label=f"{term}, true")
            if name == "estimate":
                axes.plot(LAMBDAS, as_estimated[0], "--", color=colour, label=f"{term}, plug-in")
        axes.axhline(-study.max_harm, color=GREY, linestyle=":", label="−α")
        axes.axhline(0, color=GREY, linewidth=0.6)
        label(axes, "λ", title=name.capitalize())
    add_legend(figure, columns=7)
    return figure


def _draw_policies(study: Simulation, paths: Paths) -> Figure:
    figure, every = panels(2 * len(_SHOWN_LAMBDAS), 2.5)
    for column, (name, path) in enumerate(paths._asdict().items()):
        chances = np.asarray(link(path.psi(study.X), BETA))[0]
        for axes, price in zip(every[column::2], _SHOWN_LAMBDAS, strict=True):
            dots = _scatter(axes, study, chances[LAMBDAS.index(price)])
            label(axes, "X1", "X2", f"{name.capitalize()}, λ = {price:g}")
    figure.colorbar(dots, ax=every, shrink=0.6, label="chance of treatment, σ_β(ψ)")
    return figure


def _scatter(axes: Axes, study: Simulation, chances: np.ndarray) -> PathCollection:
    x1, x2 = study.X[:, :2].T
    axes.set_facecolor("0.85")
    return axes.scatter(
        x1, x2, s=14, c=chances, cmap="bwr", vmin=0, vmax=1, linewidths=0, antialiased=False
    )
