"""The one style of every figure: a journal's full width, a serif face, and safe colours.

Draw and save inside `with style.paper():`.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, SKY, GREEN, ORANGE, RED = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00"
INK, GREY, PALE = "#1a1a1a", "#8c8c8c", "#f0f0f0"
SEQUENTIAL, DIVERGING = "viridis", "RdBu"
SMALL = 7.5

_WIDTH = 7.0
_DOTS, _DRAFT_DOTS = 300, 72
_SETTINGS: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.titlesize": 9.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


def paper() -> AbstractContextManager:
    return matplotlib.rc_context(_SETTINGS)


def panels(down: int, across: int, height: float, study: str, **options: Any) -> tuple[Figure, Any]:
    """A figure `height` inches tall, headed by its `study`, and its axes as `subplots` has them."""
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    figure.suptitle(study, x=0.005, ha="left", style="italic")
    return figure, figure.subplots(down, across, **options)


def legend(figure: Figure, columns: int = 6) -> None:
    """One legend for all panels, below them."""
    entries = {
        text: handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def save(figure: Figure, path: Path, draft: bool = False) -> None:
    """Letter the panels that have titles, and write the figure."""
    titled = [axes for axes in figure.axes if axes.get_title("left")]
    for letter, axes in zip(ascii_lowercase, titled, strict=False):
        axes.set_title(f"({letter}) {axes.get_title('left')}")
    figure.savefig(path, dpi=_DRAFT_DOTS if draft else _DOTS)


def draw_bars(
    axes: Axes, rows: pd.DataFrame, value: str, group: str, colours: Mapping[str, str]
) -> dict[str, BarContainer]:
    """One bar for each `group` and method, with one standard error either side."""
    groups = rows[group].unique()
    methods = [method for method in colours if (rows.method == method).any()]
    width = 0.84 / len(methods)
    bars = {}
    for i, method in enumerate(methods):
        own = rows[rows.method == method].groupby(group)[value].agg(["mean", "sem"]).loc[groups]
        at = np.arange(len(groups)) + (i - (len(methods) - 1) / 2) * width
        errors = {"yerr": own["sem"].fillna(0), "error_kw": {"linewidth": 0.7}}
        bars[method] = axes.bar(
            at, own["mean"], 0.92 * width, color=colours[method], label=method, **errors
        )
    axes.set_xticks(range(len(groups)), groups)
    axes.tick_params(axis="x", length=0)
    return bars
