"""What the plots share: colours, panels, and labels that stay plain text."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from fwpolicy.report.export import Plot

INK, GREY, BLUE, PALE, RED = "#1c2530", "#8b949e", "#0b62a4", "#d6e6f4", "#b3261e"
_ARMS = ("#3d9bd1", "#e69f00", "#009e73", "#cc79a7", "#b8a800", "#d55e00", "#6b4c9a")
_WIDTH = 8.4


def arm_colour(arm: int) -> str:
    return _ARMS[arm - 1] if arm else GREY


def panels(count: int, height: float, across: int = 2) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height` inches tall."""
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Plot(
        figsize=(_WIDTH, down * height + 0.6),
        layout=ConstrainedLayoutEngine(hspace=0.06, wspace=0.05),
    )
    every = [figure.add_subplot(down, across, i + 1) for i in range(count)]
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
    return figure, every


def brief(text: object, width: int = 32) -> str:
    """A user's word on one line, with the middle of a long one left out."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return line if len(line) <= width else f"{line[: width - 9]}…{line[-8:]}"


def label(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    plain: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 10}
    axes.set_xlabel(_wrap(x, 50), **plain)
    axes.set_ylabel(_wrap(y, 44), **plain)
    axes.set_title(brief(title), loc="left", fontweight="bold", **plain)


def _wrap(text: str, width: int) -> str:
    """A long label breaks before its unit."""
    parts = brief(text, 110).replace(" per ", "\nper ", len(text) > 36).split("\n")
    return "\n".join(fill(part, width) for part in parts)


def name_rows(axes: Axes, names: Sequence[str], width: int = 32) -> None:
    """Label the positions 0, 1, … from the top down."""
    labels = [brief(name, width) for name in names]
    axes.set_yticks(range(len(names)), labels, parse_math=False, usetex=False)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def add_legend(figure: Figure, columns: int = 3) -> None:
    """One legend for all panels. No label may start with "_", which matplotlib leaves out."""
    entries = {
        text: handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    legend = figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=9
    )
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)


def blank(message: str) -> Figure:
    figure = Plot(figsize=(_WIDTH, 1))
    figure.text(0.5, 0.5, message, ha="center", va="center", color=INK)
    return figure


def given(arms: tuple[object, ...], arm: int) -> str:
    """What it is to receive an arm, to follow "Everybody" or "Those"."""
    if arms == (0, 1):
        return "treated" if arm else "not treated"
    return f"given {brief(arms[arm], 20)}"
