"""Read how each follow-up ended, from the codes or words that a study uses."""

import re
from typing import Any

import numpy as np
from jaxtyping import Int

from fwpolicy.study.table import as_levels, as_values, label
from fwpolicy.study.words import TRUTH, all_truths, missing_words, unify

BLANK, CENSORED, EVENT, COMPETING = -1, 0, 1, 2

_CAUSES = 6  # Past this, a code that follows no other stands for "unknown", as 9 and 99 do.
_MOST_LISTED = 8
_CENSORING_FLAG = re.compile(r"(^|[\W_])(cnsr|cens|censor|censored|censoring)\d*($|[\W_])", re.I)


def read_status(
    status: Any, name: str, event: Any, censored: Any, competing: Any
) -> Int[np.ndarray, " rows"]:
    """Each row's kind of ending. `censored` and `competing` are None where they were left out."""
    codes, found = as_levels(status)
    blank = missing_words(found, ())
    words = [word.strip() for word in found if word.strip().lower() not in blank]
    roles = {"event": EVENT, "censored": CENSORED, "competing": COMPETING}
    given = zip(roles, (event, 0 if censored is None else censored, competing), strict=True)
    named = {role: [] if own is None else _labels(own) for role, own in given}
    every = [word for own in named.values() for word in own]
    spelling = _one_spelling(every, words)
    kinds: dict[str, int] = {}
    for role, own in named.items():
        for word in own:
            if kinds.setdefault(spelling[word], roles[role]) != roles[role]:
                raise ValueError(
                    f"The status {word} cannot have two meanings. Give different codes to event=, "
                    "censored= (0 by default) and competing=."
                )
    seen = {spelling[word] for word in words}
    if censored is None:
        _check_usual_coding(name, seen, kinds)
    if competing is None:
        kinds = {word: COMPETING for word in seen if _is_cause(word, seen)} | kinds
    if unknown := seen - kinds.keys():
        raise ValueError(
            f"{name} holds {_listed(unknown)}, whose meaning is unknown. Name each code in event=, "
            "censored= or competing=. One that stands for an unknown fate is censored, at the "
            "last time that the person was seen."
        )
    absent = {spelling[word] for word in named["event"]} - seen
    if absent and (absent != {"1"} or seen - {spelling[word] for word in named["censored"]}):
        raise ValueError(
            f"event= names {_listed(absent)}, but {name} holds only {_listed(seen)}. For an event "
            "that nobody had, pass a status that is 0 in every row."
        )
    by_level = [kinds[spelling[w.strip()]] if w.strip() in words else BLANK for w in found]
    return np.array([*by_level, BLANK], dtype=np.int8)[codes]


def _labels(codes: Any) -> list[str]:
    several = isinstance(codes, set | frozenset | range) or np.ndim(codes)
    return [label(code).strip() for code in (as_values(list(codes)) if several else [codes])]


def _one_spelling(named: list[str], found: list[str]) -> dict[str, str]:
    """Case does not matter, 1.0 is 1, and yes and no are 1 and 0."""
    spelling = unify(dict.fromkeys([*named, *found], 1))
    truths = TRUTH if all_truths({word.lower() for word in found}) else {}
    return {word: str(truths.get(word.lower(), own)) for word, own in spelling.items()}


def _is_cause(word: str, seen: set[str]) -> bool:
    """A word never is, since "lost" or "withdrew" would then pass for a competing event."""
    if not re.fullmatch("[1-9][0-9]?", word):
        return False
    return int(word) <= _CAUSES or all(str(code) in seen for code in range(1, int(word)))


def _check_usual_coding(name: str, seen: set[str], kinds: dict[str, int]) -> None:
    """Refuse the two common codings in which 0 does not mean censored."""
    if _CENSORING_FLAG.search(name):
        raise ValueError(
            f"{name} may mark censoring with 1, as its name suggests. If so, pass event=0, "
            "censored=1. If 1 is the event, confirm it with censored=0."
        )
    if "0" not in seen and seen & {"1", "2"} == {"1", "2"} and "0" in kinds:
        raise ValueError(
            f"{name} holds {_listed(seen)} and no 0, so nobody would be censored. If 1 is censored "
            "and 2 the event, pass event=2, censored=1. If everyone's follow-up did end in an "
            "event, confirm it with censored=0."
        )


def _listed(words: set[str]) -> str:
    shown = [word if re.fullmatch(r"[-.\d]+", word) else repr(word) for word in sorted(words)]
    return ", ".join(shown[:_MOST_LISTED]) + ", …" * (len(shown) > _MOST_LISTED) or "blanks"
