"""A decision tree over the user's own columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.study.disclosure import is_small
from fwpolicy.study.encoding import Category, Encoder, Number, enough_blanks
from fwpolicy.study.thresholds import just_above


@dataclass(frozen=True, eq=False)
class Question:
    """Is a number at most `threshold` (or `above` it), or is a category among `levels`?

    The column's features begin at `start`. A number with no threshold is asked whether it is
    missing. One that was ever missing in the study answers yes when it is.
    """

    column: Number | Category
    start: int
    threshold: float | None = None
    above: bool = False
    levels: tuple[str | None, ...] = ()
    binary: bool = False
    """Whether the number was only ever 0 or 1."""

    def holds(self, features: np.ndarray) -> Bool[np.ndarray, " rows"]:
        own = features[:, self.start : self.start + self.column.width]
        if isinstance(self.column, Category):
            # Two levels share one indicator. A level that the study lacked is neither 0 nor 1.
            indicators = np.hstack([own, 1 - own]) if len(self.column.levels) == 2 else own
            asked = [self.column.levels.index(level) for level in self.levels]
            return np.asarray((indicators[:, asked] == 1).any(axis=1))
        missing = own[:, 1:].any(axis=1)
        if self.threshold is None:
            return np.asarray(missing)
        rank = np.float32(np.interp(self.threshold, self.column.knots, self.column.ranks))
        return np.asarray(((own[:, 0] > rank) == self.above) | missing)

    @property
    def holds_if_missing(self) -> bool:
        features = self.column.encode(np.array([np.nan]))[0].astype(np.float32)
        return bool(replace(self, start=0).holds(features)[0])


@dataclass(frozen=True, eq=False)
class TreeRule:
    """A leaf with its chance of each treated arm, or a question with its (yes, no) branches."""

    given: tuple[float, ...] = ()
    question: Question | None = None
    branches: tuple["TreeRule", ...] = ()
    share: float = 1.0
    """The share of the study that comes this way."""

    def chances(self, features: np.ndarray) -> Float[np.ndarray, "rows treated_arms"]:
        if self.question is None:
            return np.tile(self.given, (len(features), 1))
        yes, no = (branch.chances(features) for branch in self.branches)
        return np.where(self.question.holds(features)[:, None], yes, no)

    def nodes(self) -> Iterator["TreeRule"]:
        yield self
        for branch in self.branches:
            yield from branch.nodes()

    @property
    def depth(self) -> int:
        return max((branch.depth + 1 for branch in self.branches), default=0)


def stand_alone(
    tree: TreeRule, encoder: Encoder, features: np.ndarray, weights: np.ndarray
) -> tuple[Encoder, TreeRule]:
    """The tree with its shares of these rows, and an encoder of only what it asks."""
    tree = _off_own_values(tree, features)
    asked = [node.question for node in tree.nodes() if node.question]
    columns = {}
    for column in encoder.columns:
        if own := [question for question in asked if question.column.name == column.name]:
            columns[column.name] = _steps(column, own) if isinstance(column, Number) else column
    widths = np.cumsum([0, *(column.width for column in columns.values())])
    starts = dict(zip(columns, widths.tolist(), strict=False))

    def move(node: TreeRule, shares: np.ndarray) -> TreeRule:
        node = replace(node, share=round(float(shares.sum()), 9))
        if node.question is None:
            return node
        name, yes = node.question.column.name, node.question.holds(features)
        return replace(
            node,
            question=replace(node.question, column=columns[name], start=starts[name]),
            branches=(move(node.branches[0], shares * yes), move(node.branches[1], shares * ~yes)),
        )

    blank = np.all([_lacks(question, features) for question in asked], axis=0)
    own_encoder = Encoder(tuple(columns.values()), encoder.positional, enough_blanks(blank.ravel()))
    return own_encoder, move(tree, weights / weights.sum())


def _lacks(question: Question, features: np.ndarray) -> Bool[np.ndarray, " rows"]:
    if isinstance(question.column, Category) and None not in question.column.levels:
        return np.zeros(len(features), dtype=bool)
    return Question(question.column, question.start, levels=(None,)).holds(features)


def _off_own_values(tree: TreeRule, features: np.ndarray) -> TreeRule:
    """The same answers for these rows, with no threshold on what fewer than five people have."""
    question = tree.question
    if question and question.threshold is not None:
        column = question.column
        assert isinstance(column, Number)
        ranks = features[~_lacks(question, features), question.start]
        rank = np.float32(np.interp(question.threshold, column.knots, column.ranks))
        if is_small((ranks == rank).sum()):
            following = np.interp(ranks[ranks > rank].min(initial=1), column.ranks, column.knots)
            threshold = just_above(question.threshold, float(following), column.dates)
            question = replace(question, threshold=threshold)
    branches = tuple(_off_own_values(branch, features) for branch in tree.branches)
    return replace(tree, question=question, branches=branches)


def _steps(column: Number, questions: list[Question]) -> Number:
    """An encoding that jumps at each threshold, so that rounding cannot carry a value across."""
    thresholds = np.unique([q.threshold for q in questions if q.threshold is not None] or [0.0])
    knots = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
    ranks = (np.arange(len(knots)) + 1) // 2 / len(thresholds)
    passed = np.float32(column.mean_rank) > np.interp(thresholds, column.knots, column.ranks)
    return replace(column, knots=knots, ranks=ranks, mean_rank=float(passed.mean()))
