"""Codes that a statistics package has labelled, where they are to be read as numbers."""

import re
import warnings

import numpy as np

from fwpolicy.study.words import WORDS_OF_TRUTH

_NO_ANSWER = re.compile(
    r"\b(refus|declined|unknown|missing|(don.?t|do not) know|no (answer|response)"
    r"|not (known|applicable|asked|answered|assessed|done|recorded|stated)|lost to)",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(r"[0-9] ?\+|[<>≤≥]|\b(or|and) (more|less|over|under|above|below|older)")


def says_yes_or_no(codes: np.ndarray, labels: list[str | None]) -> bool:
    """Whether the labels outrank the codes: 1 "Yes" and 2 "No" are 1 and 0."""
    pairs = zip(labels, codes.tolist(), strict=True)
    said = {(WORDS_OF_TRUTH.get(word.lower()), code) for word, code in pairs if word}
    said = {(truth, code) for truth, code in said if truth is not None}
    return len(said) > 1 or any(truth != code for truth, code in said)


def check_scale(where: str, numbers: np.ndarray, labels: list[str | None], advice: str) -> None:
    """A label may mark a point on the scale, as 10 "worst" does, or a code, as 999 "refused"."""
    named = {number: word for number, word in zip(numbers.tolist(), labels, strict=True) if word}
    plain = np.setdiff1d(numbers, list(named))
    low, high = -np.inf, np.inf
    if len(plain) > 2:
        reach = 2 * np.diff(plain).max()
        low, high = 0 if plain[0] >= 0 else plain[0] - reach, plain[-1] + reach
    for code, word in named.items():
        if not (low <= code <= high or _OPEN_ENDED.search(word)) or _NO_ANSWER.search(word):
            raise ValueError(
                f"{where}: {code:g} is labelled {word!r}, and does not look like a measurement. "
                f"Name it with --missing if it stands for no value, or remove its label.{advice}"
            )
    listed = [f"{word!r} as {code:g}" for code, word in sorted(named.items())]
    warnings.warn(
        f"{where}: read {', '.join(listed[:5])}{', …' * (len(listed) > 5)}.", stacklevel=4
    )
