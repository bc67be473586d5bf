"""The true gain and harm at every point of the grid of λ and β, and the points that are chosen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure

import fwpolicy as fw
from experiments import style, truth
from experiments.composed import Composed
from experiments.poster.setting import SCORED_ROWS, Setting
from fwpolicy.policies.rules.smooth import SmoothRule, chance
from fwpolicy.steps import SmoothPath

_SCENARIO = "poster"
_CHOICES = {
    "chosen from β ≤ 0.5, the default": (0.5, {"marker": "o", "ms": 5.5}),
    "chosen from every β": (np.inf, {"marker": "*", "ms": 9}),
}
_HOLLOW = {"mfc": "white", "mec": style.INK, "mew": 0.7, "ls": "", "clip_on": False, "zorder": 5}
_CURVES = {0.0: style.GREY, 1.0: style.SKY, 4.0: style.BLUE, 16.0: style.ORANGE}


class Surface(NamedTuple):
    """`share` and `harm` are (betas, lambdas). In a chosen rule each fold has its own β."""

    share: np.ndarray
    harm: np.ndarray
    chosen: dict[str, tuple[SmoothRule, truth.Score]]


def figures(setting: Setting) -> dict[str, Figure]:
    lambdas, betas = setting.grid_lambdas, setting.grid_betas
    surface, limit = measure(setting), truth.population(_SCENARIO).max_harm
    study = f"The smooth rule on one draw of “{_SCENARIO}”, n = {setting.rows:,}, against the truth"
    figure, (gain, harm, both) = style.panels(1, 3, 3.4, study)
    about_the_limit = {"cmap": f"{style.DIVERGING}_r", "norm": TwoSlopeNorm(limit, vmin=0)}
    for axes, values, title, unit, colours in [
        (gain, surface.share, "Gain", "share of the best gain", {"cmap": style.SEQUENTIAL}),
        (harm, surface.harm, "Harm", "added risk of the event", about_the_limit),
    ]:
        cells = axes.imshow(values, origin="lower", aspect="auto", **colours)
        figure.colorbar(cells, location="bottom", label=unit, aspect=18).ax.set_xscale("linear")
        _outline(axes, surface.harm > limit)
        for name, (rule, _) in surface.chosen.items():
            at = np.searchsorted(lambdas, rule.lambdas), np.searchsorted(betas, rule.betas)
            axes.plot(*at, **_CHOICES[name][1], **_HOLLOW)
        whole = {at: f"{each:g}" for at, each in enumerate(lambdas) if each % 1 == 0}
        axes.set_xticks(list(whole), whole.values())
        axes.set_yticks(range(len(betas)), [f"{each:g}" for each in betas])
        axes.set(xlabel="λ", ylabel="β", title=title)

    for beta, harms, shares in zip(betas, surface.harm, surface.share, strict=True):
        if beta in _CURVES:
            both.plot(harms, shares, color=_CURVES[beta], label=f"β = {beta:g}")
    for name, (_, score) in surface.chosen.items():
        both.plot(score.harm, score.share, label=name, **_CHOICES[name][1], **_HOLLOW)
    both.axvline(limit, color=style.INK, lw=1, label="the limit, α")
    both.set(xlabel="harm", ylabel="share of the best gain", title="Gain against harm, over λ")
    style.legend(figure, columns=4)
    return {"grid": figure}


def measure(setting: Setting) -> Surface:
    fits = Composed(fw.datasets.simulate(_SCENARIO, setting.rows))
    path = fits.smooth(lambdas=setting.grid_lambdas, betas=setting.grid_betas)
    features = path.encoder.features(truth.population(_SCENARIO).X[:SCORED_ROWS])
    # Curves run by falling β, and each from nobody to the smallest λ.
    mixed = sum(
        share * np.array([chance(c.psi(features)[..., 0].T[:0:-1], c.beta) for c in curves[::-1]])
        for share, curves in zip(path.shares, path.solved.curves, strict=True)
    )
    scores = np.array([[truth.score(_SCENARIO, each) for each in row] for row in mixed])
    _, harms, shares, _ = np.moveaxis(scores, -1, 0)

    def choose(most: float) -> tuple[SmoothRule, truth.Score]:
        curves = [[curve for curve in own if curve.beta <= most] for own in path.solved.curves]
        offered = SmoothPath(replace(path.solved, curves=curves), fits.problem)
        rule = offered.rule(fits.certify(offered).position)
        return rule, truth.score(_SCENARIO, rule.chances(features)[:, 0])

    return Surface(shares, harms, {name: choose(most) for name, (most, _) in _CHOICES.items()})


def _outline(axes: Axes, flags: np.ndarray) -> None:
    """Draw the edges between cells whose flags differ."""
    rows, columns = np.nonzero(np.diff(flags, axis=0))
    axes.hlines(rows + 0.5, columns - 0.5, columns + 0.5, color=style.INK, lw=1)
    rows, columns = np.nonzero(np.diff(flags, axis=1))
    axes.vlines(columns + 0.5, rows - 0.5, rows + 0.5, color=style.INK, lw=1)
