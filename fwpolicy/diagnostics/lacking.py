"""Describe who lacks overlap, by a few conditions on their covariates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from fwpolicy.diagnostics.records import Lacking
from fwpolicy.policies.rules.tree import Question
from fwpolicy.policies.rules.tree_text import condition
from fwpolicy.policies.tree.questions import list_questions
from fwpolicy.study.disclosure import SMALLEST_GROUP
from fwpolicy.study.encoding import Number
from fwpolicy.study.study import Study
from fwpolicy.study.thresholds import nobodys

_MOST_ROWS, _MOST_CONDITIONS, _MOST_KINDS = 10_000, 3, 2
_FEWEST = 2 * SMALLEST_GROUP
_WORTH_A_CONDITION, _LEAST_MERIT, _LEAST_PART = 0.04, 0.1, 0.2
_COARSENESS = 20  # Shares are in twentieths, so that no count can be read from them.


def describe_lacking(
    study: Study, unsupported: Bool[np.ndarray, "study arms"], rows: np.ndarray
) -> tuple[Lacking, ...]:
    """For each arm, the kinds of people who all but never get it. Rows must be in random order."""
    rows = rows[:_MOST_ROWS]
    arms = np.flatnonzero(unsupported[rows].sum(axis=0) >= _FEWEST)
    if not len(arms):
        return ()
    features, lacking = study.features[rows], unsupported[rows]
    questions = list_questions(study.encoder, features, 1.0 * lacking[:, arms])[0]
    questions += [replace(q, above=not q.above) for q in questions if q.threshold is not None]
    if not questions:
        return ()
    answers = np.array([question.holds(features) for question in questions], dtype=np.float32)
    return tuple(
        Lacking(int(arm), ", and ".join(_words(study, questions[i]) for i in asked), *shares)
        for arm in arms
        for asked, *shares in _kinds(answers, lacking[:, arm], study.weights[rows])
    )


def _kinds(
    answers: np.ndarray, lacking: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[list[int], float, float]]:
    """Questions, the share of those who say yes that lack the arm, and their share of all who do.

    Each added question is the one that most raises the harmonic mean of those two shares.
    """
    left, weights = np.ones_like(lacking), weights.astype(np.float32)
    for _ in range(_MOST_KINDS):
        asked: list[int] = []
        inside, merit = left, 0.0
        while len(asked) < _MOST_CONDITIONS:
            hits, sizes = (answers @ (weights * marks) for marks in (inside & lacking, inside))
            merits = 2 * hits / np.maximum(sizes + weights @ (left & lacking), 1e-12)
            merits *= answers @ (inside & lacking) >= _FEWEST
            if merits[best := int(merits.argmax())] < merit + _WORTH_A_CONDITION:
                break
            inside, asked, merit = inside & (answers[best] > 0), [*asked, best], merits[best]
        if merit < _LEAST_MERIT:
            return
        shares = weights @ (inside & lacking) / np.array([weights @ inside, weights @ lacking])
        among, of_all = (np.round(shares.astype(float) * _COARSENESS) / _COARSENESS).tolist()
        if of_all >= _LEAST_PART:
            yield asked, among, of_all
        left = left & ~inside


def _words(study: Study, question: Question) -> str:
    column = question.column
    if isinstance(column, Number) and question.threshold is not None:
        values = study.covariates[:, study.encoder.names.index(column.name)]
        question = replace(question, threshold=nobodys(question.threshold, values, column.dates))
    return condition(question)
