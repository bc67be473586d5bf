"""A tree in words, which say exactly what it does."""

from collections.abc import Iterator

from fwpolicy.policies.rules.tree import Question, TreeRule
from fwpolicy.study.checks import Arm
from fwpolicy.study.encoding import Category, Encoder
from fwpolicy.study.thresholds import percent, written


def describe_tree(tree: TreeRule, arms: tuple[Arm, ...], encoder: Encoder) -> str:
    """The rule as nested "if" and "otherwise" lines, with each leaf's share of the study."""
    lines = list(_lines(tree, arms))
    if encoder.columns:
        blank = ", or with none of these values," * (not encoder.knows_blanks)
        lines.append(f"(Anyone far outside the study's range{blank} gets control.)")
    return "\n".join(lines)


def condition(question: Question) -> str:
    """When the answer is yes. Anything else, a new category included, is a no."""
    name = question.column.name
    if isinstance(question.column, Category):
        levels = ["missing" if level is None else repr(level) for level in question.levels]
        return f"{name} is {' or '.join(sorted(levels))}"
    if question.threshold is None:
        return f"{name} is missing"
    number = written(question.threshold, question.column.dates)
    sides = ("no later than", "after") if question.column.dates else ("at most", "above")
    meaning = f" ({'yes' if question.above else 'no'})" * question.binary
    missing = " or missing" * question.holds_if_missing
    return f"{name} is {sides[question.above]} {number}{meaning}{missing}"


def action(leaf: TreeRule, arms: tuple[Arm, ...]) -> str:
    chances = (1 - sum(leaf.given), *leaf.given)
    verbs = ("do not treat", "treat") if arms == (0, 1) else [f"give {arm!r}" for arm in arms]
    taken = [(verb, chance) for verb, chance in zip(verbs, chances, strict=True) if chance > 1e-9]
    if len(taken) == 1:
        return taken[0][0]
    return "at random, " + " and ".join(f"{verb} {chance:.0%}" for verb, chance in taken[::-1])


def _lines(tree: TreeRule, arms: tuple[Arm, ...]) -> Iterator[str]:
    if tree.question is None:
        yield f"{action(tree, arms)}  [{percent(tree.share)} of people]"
        return
    headings = f"if {condition(tree.question)}:", "otherwise:"
    for heading, branch in zip(headings, tree.branches, strict=True):
        yield heading
        yield from (f"    {line}" for line in _lines(branch, arms))
