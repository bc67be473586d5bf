"""The columns that options name: lists, ranges, and NAME=VALUE pairs."""

import re
from argparse import Namespace
from collections.abc import Iterable, Sequence

from fwpolicy.io.tables import Sheet, Values, read_sheet


def open_file(options: Namespace, words: Iterable[str]) -> Values:
    """The command's file. `words` are its options' values, whose names find the header."""
    names = {part for word in words for part in (word, *re.split("[,:]", word)) if part.strip()}
    sheet = read_sheet(options.file, names, encoding=options.encoding, worksheet=options.sheet)
    return Values(sheet, options.decimal, options.missing, options.keep_case)


def expand(sheet: Sheet, words: Sequence[str]) -> list[str]:
    """The sheet's names for these names and ranges. A name may itself hold a comma or a colon."""
    parts = [part for word in words for part in ([word] if sheet.has(word) else word.split(","))]
    positions = (i for part in parts if part.strip() for i in _positions(sheet, part))
    names = sheet.names
    return list(dict.fromkeys(names[i] for i in positions))


def _positions(sheet: Sheet, part: str) -> Iterable[int]:
    if sheet.has(part) or ":" not in part:
        return [sheet.position(part)]
    first, last = map(sheet.position, part.split(":", 1))
    if first > last:
        raise ValueError(f"The range {part!r} runs backwards in {sheet.source}.")
    return range(first, last + 1)


def pairs(words: Sequence[str], option: str) -> dict[str, str] | str:
    """One value, or values by name."""
    parts = [
        part for word in words for part in (word.split(",") if word.count("=") > 1 else [word])
    ]
    if len(parts) == 1 and "=" not in parts[0]:
        return parts[0]
    named = dict(part.rsplit("=", 1) for part in parts if "=" in part)
    if len(named) < len(parts):
        raise ValueError(f"{option} takes one value, or NAME=VALUE once for each name.")
    return named
