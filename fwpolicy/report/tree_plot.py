"""A tree as a picture, read from left to right."""

from itertools import count
from textwrap import fill

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from fwpolicy.policies.rules.tree import TreeRule
from fwpolicy.policies.rules.tree_text import action, condition
from fwpolicy.report.export import Plot
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.checks import Arm
from fwpolicy.study.thresholds import percent

_TINTS = ("#e6e6e6", "#b5d7ee", "#f7d29b", "#b2e0cf", "#edc4da", "#f4efa6", "#f2b8a0", "#cfc6ec")
_INK = "#555555"
_CHARACTERS = 22
# In inches, at 10 points.
_COLUMN, _LINE, _GAP = 2.5, 0.17, 0.36


def plot_tree(result: ResultRecord) -> Figure:
    """Draw a simplified result's tree: questions in white, and each leaf in its arm's colour."""
    tree, arms = result.policy.rule, result.policy.arms
    if not isinstance(tree, TreeRule):
        raise ValueError("This policy is not a tree. Make one with result.simplify().")
    lines = max(_words(node, arms).count("\n") + 1 for node in tree.nodes())
    leaves = sum(not node.branches for node in tree.nodes())
    figure = Plot(figsize=(_COLUMN * (tree.depth + 1), leaves * (lines * _LINE + _GAP)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, tree.depth + 0.5), ylim=(leaves - 0.5, -0.5))
    axes.set_axis_off()
    slots = count()

    def draw(node: TreeRule, x: int) -> float:
        heights = [draw(branch, x + 1) for branch in node.branches]
        y = float(np.mean(heights)) if heights else next(slots)
        for answer, height in zip(("yes", "no"), heights, strict=False):
            axes.plot([x, x + 0.5, x + 0.5, x + 1], [y, y, height, height], color=_INK, lw=1)
            blank = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            axes.text(x + 0.5, (y + height) / 2, answer, ha="center", va="center", bbox=blank)
        box = {"boxstyle": "round,pad=0.45", "facecolor": _tint(node), "edgecolor": _INK}
        words = _words(node, arms)
        axes.text(x, y, words, ha="center", va="center", size=10, bbox=box, parse_math=False)
        return y

    draw(tree, 0)
    return figure


def _words(node: TreeRule, arms: tuple[Arm, ...]) -> str:
    if node.question:
        return fill(f"{condition(node.question)}?", _CHARACTERS)
    return f"{fill(action(node, arms), _CHARACTERS)}\n{percent(node.share)} of people"


def _tint(node: TreeRule) -> tuple[float, ...]:
    if node.question:
        return to_rgb("white")
    chances = np.array([1 - sum(node.given), *node.given])
    return tuple((chances @ [to_rgb(tint) for tint in _TINTS[: len(chances)]]).clip(0, 1))
