"""The poster's own three figures, from one draw of its study."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import fwpolicy as fw
from experiments import style
from experiments.composed import Composed
from experiments.poster.setting import BETA, LAMBDAS, Setting, scaled_benefit
from experiments.scenarios import SCENARIOS
from fwpolicy.datasets import Simulation
from fwpolicy.frank_wolfe import Path, link

_SIDE = np.linspace(0, 1, 61)
_X1, _X2 = "$X_1$", "$X_2$"


class Paths(NamedTuple):
    """The solutions for the true contrasts, and for the cross-fitted plug-in (T-learner) ones."""

    oracle: Path
    estimate: Path


def figures(setting: Setting) -> dict[str, Figure]:
    study = fw.datasets.simulate("poster", setting.rows)
    paths, plane = solve_both(study), _plane()
    return {
        "setting": _draw_setting(plane),
        "lagrangian": _draw_lagrangian(study, paths),
        "policies": _draw_policies(study, paths, plane),
    }


def solve_both(study: Simulation) -> Paths:
    nuisances = Composed(study).nuisances
    benefit, harm = (np.diff(nuisances.held_out(name))[:, 0] for name in ("outcome", "adverse"))
    contrasts = (scaled_benefit(study), study.harm), (benefit / np.ptp(study.outcome), harm)
    grid = {"lambdas": LAMBDAS, "betas": [BETA], "max_harm": study.max_harm}
    return Paths(*(fw.solve(study.X, benefit=b, harm=h, **grid) for b, h in contrasts))


def binding_price(path: Path) -> float:
    """The λ at which the path's own S, which falls, is 0. It is interpolated on the grid."""
    return float(np.interp(0, -path.constraint[0], LAMBDAS))


def chances_at(path: Path, X: np.ndarray, price: float) -> np.ndarray:
    """The policy at any λ. Between grid points it mixes their ψ, which stays in the hull."""
    mix = [np.interp(price, LAMBDAS, unit) for unit in np.eye(len(LAMBDAS))]
    return np.asarray(link(mix @ np.asarray(path.psi(X))[0], BETA))


def true_terms(
    psi: np.ndarray, benefit: np.ndarray, harm: np.ndarray, max_harm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """L, R and S under the given contrasts, for one ψ at each of `LAMBDAS`."""
    risk = np.mean(psi**2 - 2 * psi * benefit, axis=-1)
    constraint = np.mean(np.asarray(link(psi, BETA)) * harm, axis=-1) - max_harm
    return risk + np.array(LAMBDAS) * constraint, risk, constraint


def _plane() -> Simulation:
    """The truth over a grid of X1 and X2, with the other covariates at their medians."""
    scenario = SCENARIOS["poster"]
    uniforms = np.full((_SIDE.size**2, scenario.dimensions), 0.5)
    uniforms[:, :2] = np.stack(np.meshgrid(_SIDE, _SIDE), axis=-1).reshape(-1, 2)
    return scenario.from_uniforms(uniforms, np.random.default_rng(0))


def _draw_setting(plane: Simulation) -> Figure:
    control, treated = plane.adverse_means.T
    shown = {
        "Benefit, Δμ": (plane.benefit, style.DIVERGING),
        "Harm, Δν": (plane.harm, "Reds"),
        "Risk if untreated": (control, "YlOrBr"),
        "Risk if treated": (treated, "YlOrBr"),
    }
    study = "The poster's study: true effects on the outcome, and on the risk of the adverse event"
    figure, every = style.panels(1, len(shown), 2.8, study, sharey=True)
    for axes, (title, (values, colours)) in zip(every, shown.items(), strict=True):
        bands = _fill(axes, values, title, cmap=colours, levels=15)
        figure.colorbar(bands, location="bottom", shrink=0.9, aspect=14, ticks=MaxNLocator(4))
        axes.set_xlabel(_X1)
    every[0].set_ylabel(_X2)
    return figure


def _draw_lagrangian(study: Simulation, paths: Paths) -> Figure:
    figure, every = style.panels(1, 2, 3.0, _one_draw(study), sharey=True)
    for axes, (name, path) in zip(every, paths._asdict().items(), strict=True):
        psi = np.asarray(path.psi(study.X))[0]
        true = true_terms(psi, scaled_benefit(study), study.harm, study.max_harm)
        own = path.lagrangian, path.risk, path.constraint
        names = "Lagrangian, L", "risk, R", "constraint, S"
        for term, colour, truly in zip(
            names, (style.INK, style.BLUE, style.RED), true, strict=True
        ):
            axes.plot(LAMBDAS, truly, color=colour, label=term)
        if name == "estimate":
            dots = {"marker": "o", "ls": "", "mfc": "none", "mew": 0.7, "color": style.GREY}
            axes.plot(np.tile(LAMBDAS, 3), np.ravel(own), label="plug-in values", **dots)
        axes.axvline(binding_price(path), color=style.GREY, ls="--", lw=0.7, label="S = 0")
        axes.axhline(-study.max_harm, color=style.GREY, ls=":", lw=0.9, label="−α")
        axes.axhline(0, color=style.GREY, lw=0.4)
        axes.set(xlabel="λ", title=name.capitalize())
    every[0].set_ylabel("value under the true contrasts")
    style.legend(figure)
    return figure


def _draw_policies(study: Simulation, paths: Paths, plane: Simulation) -> Figure:
    heading = f"{_one_draw(study)}, with the other covariates at their medians"
    figure, every = style.panels(2, 4, 3.7, heading, sharex=True, sharey=True)
    for row, (name, path) in zip(every, paths._asdict().items(), strict=True):
        binding = binding_price(path)
        for axes, price in zip(row, sorted([0, 2, binding, 8]), strict=True):
            title = f"λ = {price:.1f}: S = 0" if price == binding else f"λ = {price}"
            chances = chances_at(path, plane.X, price)
            bands = _fill(
                axes,
                chances,
                title,
                cmap=style.SEQUENTIAL,
                levels=np.linspace(0, 0.75, 16),
            )
        row[0].set_ylabel(f"{name.capitalize()}\n{_X2}")
    for axes in every[-1]:
        axes.set_xlabel(_X1)
    figure.colorbar(
        bands, ax=every, aspect=30, pad=0.02, ticks=MaxNLocator(8), label="probability of treatment"
    )
    return figure


def _one_draw(study: Simulation) -> str:
    return f"One draw of “poster”, n = {len(study.X):,}, β = {BETA}"


def _fill(axes: Axes, values: np.ndarray, title: str, **colours: Any) -> QuadContourSet:
    axes.set(title=title, aspect="equal", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.spines[:].set_visible(True)
    return axes.contourf(_SIDE, _SIDE, values.reshape(len(_SIDE), -1), **colours)
