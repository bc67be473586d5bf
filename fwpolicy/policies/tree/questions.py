"""The questions that a tree may ask: round thresholds, and sets of a category's levels."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float

from fwpolicy.policies.rules.tree import Question
from fwpolicy.study.encoding import Category, Encoder, Number
from fwpolicy.study.thresholds import roundest

_THRESHOLDS = 32
_MOST_COLUMNS = 20
_MOST_NAMED = 12


def list_questions(
    encoder: Encoder, features: np.ndarray, targets: Float[np.ndarray, "rows targets"]
) -> tuple[list[Question], Bool[np.ndarray, "rows questions"]]:
    """Questions on the columns that say most about `targets`, with each row's answers."""
    spread = targets.std(axis=0)
    targets = (targets - targets.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    by_column, start = [], 0
    for column in encoder.columns:
        if isinstance(column, Number):
            asked = list(_of_number(column, start, features))
        else:
            asked = list(_of_category(column, start, features, targets))
        if asked:
            yes = _answers(asked, features)
            sizes = yes.sum(axis=0) * (~yes).sum(axis=0)
            explained = ((targets.T @ yes) ** 2).sum(axis=0) / np.maximum(sizes, 1)
            by_column.append((explained.max(), asked))
        start += column.width
    by_column.sort(key=lambda pair: -pair[0])
    questions = [question for _, asked in by_column[:_MOST_COLUMNS] for question in asked]
    return questions, _answers(questions, features)


def _answers(questions: list[Question], features: np.ndarray) -> np.ndarray:
    answers = np.array([question.holds(features) for question in questions], dtype=bool)
    return answers.reshape(len(questions), len(features)).T


def _of_number(column: Number, start: int, features: np.ndarray) -> Iterator[Question]:
    missing = Question(column, start).holds(features)
    if missing.any():
        yield Question(column, start)
    values = np.sort(np.interp(features[~missing, start], column.ranks, column.knots))
    if not len(values):
        return
    marks = np.unique(values[np.linspace(0, len(values) - 1, _THRESHOLDS + 1).astype(int)])
    binary = bool(np.isin(values, (0, 1)).all())
    for threshold in dict.fromkeys(roundest(*pair, column.dates) for pair in pairwise(marks)):
        for above in (False, True) if column.flags_missing else (False,):
            yield Question(column, start, threshold, above, binary=binary)


def _of_category(
    column: Category, start: int, features: np.ndarray, targets: np.ndarray
) -> Iterator[Question]:
    """Each level alone, and the levels with the highest or the lowest mean of each target."""
    if len(column.levels) < 2:
        return
    singles = [Question(column, start, levels=(level,)) for level in column.levels]
    members = _answers(singles, features)
    means = targets.T @ members / np.maximum(members.sum(axis=0), 1)
    sets = {(i,) for i in range(len(singles))}
    for order in (*np.argsort(means), *np.argsort(-means)):
        sizes = range(2, min(len(order) // 2, _MOST_NAMED) + 1)
        sets |= {tuple(sorted(order[:size].tolist())) for size in sizes}
    for chosen in sorted(sets, key=lambda chosen: (len(chosen), chosen)):
        yield Question(column, start, levels=tuple(column.levels[i] for i in chosen))
