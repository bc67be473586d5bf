"""Words as people write them: for no value, for yes and no, and one label in several cases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

_MISSING = {
    "",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "\\n",
    "missing",
}
_DASHES = {"-", "--", "–", "—"}
YES_NO = {"yes": 1, "y": 1, "no": 0, "n": 0}
WORDS_OF_TRUTH = YES_NO | {"true": 1, "false": 0}
TRUTH = WORDS_OF_TRUTH | {"t": 1, "1": 1, "f": 0, "0": 0}


def missing_words(column: Iterable[str], extra: Iterable[str]) -> set[str]:
    """In lower case. "none" is a label, and so is a dash in a column that also has "+"."""
    return _MISSING | {word.casefold() for word in extra} | (set() if "+" in column else _DASHES)


def all_truths(words: set[str]) -> bool:
    """Whether these all say yes or no. Letters from both pairs, as in N and F, are labels."""
    return words <= TRUTH.keys() and not (words & {"t", "f"} and words & {"y", "n"})


def read_truths(words: Iterable[str], numbers: np.ndarray) -> np.ndarray:
    """`numbers` is NaN for each word that is none. Beside 0 and 1 only, yes and no fill those."""
    unread = np.isnan(numbers)
    if not unread.any() or not np.isin(numbers[~unread], (0, 1)).all():
        return numbers
    return np.where(unread, [TRUTH.get(word.lower(), np.nan) for word in words], numbers)


def unify(counts: Mapping[str, int], known: Sequence[str] = ()) -> dict[str, str]:
    """One spelling for each label: the `known` one, or else the commonest."""
    folded = {word: _fold(word) for word in [*known, *counts]}
    used = set(folded.values())
    if all_truths(used) or {"yes", "no"} <= used:
        synonyms = TRUTH if all_truths(used) else YES_NO
        folded |= {w: ("no", "yes")[synonyms[f]] for w, f in folded.items() if f in synonyms}
    chosen: dict[str, str] = {}
    for word in [*known, *(word for word, _ in Counter(counts).most_common())]:
        chosen.setdefault(folded[word], word)
    return {word: word if word in known else chosen[folded[word]] for word in counts}


def _fold(word: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", word).split()).casefold()
    return re.sub(r"(?<=[0-9])\.0$|(?<=[a-z])\.$", "", plain)
