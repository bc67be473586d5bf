"""A table's cells as they were written, and its columns by name."""

import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.study.study import MAX_ROWS

MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
MAX_BYTES = 4_000_000_000
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula whose value was never saved."""
_LISTED = 12


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has the header as its columns, and each row's number in the file as its index.

    `delimiter` is None unless the file is text. `value_labels` names a column's codes.
    """

    source: str
    cells: pd.DataFrame
    delimiter: str | None = None
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)

    @classmethod
    def from_frame(
        cls, source: str, frame: pd.DataFrame, value_labels: Mapping[str, Mapping[Any, str]] = {}
    ) -> "Sheet":
        check_size(source, *frame.shape)
        if frame.empty:
            raise ValueError(f"{source} has no rows.")
        return cls(source, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), None, value_labels)

    @cached_property
    def names(self) -> list[str]:
        return [tidy(name) for name in self.cells.columns]

    @cached_property
    def _keys(self) -> list[str]:
        return [name_key(name) for name in self.names]

    def has(self, name: str) -> bool:
        return name_key(name) in self._keys

    def position(self, name: str) -> int:
        """Case and spacing matter only where they tell two columns apart."""
        names, key = self.names, name_key(name)
        found = [i for i, own in enumerate(self._keys) if own == key]
        found = [i for i in found if names[i] == tidy(name)] or found
        if len(found) > 1:
            raise ValueError(f"{self.source} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            close = get_close_matches(name, names, 1)
            listed = ", ".join(map(repr, names[:_LISTED])) + ", …" * (len(names) > _LISTED)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed}."
            raise ValueError(f"{self.source} has no column {name!r}. {hint}")
        return found[0]

    def column(self, name: str) -> pd.Series:
        return self.cells.iloc[:, self.position(name)]

    def locate(self, name: str, faulty: np.ndarray) -> str:
        """Where the first faulty cell of a column is, and how many there are, for a message."""
        unit = "line" if self.delimiter else "row"
        more = f" (and {faulty.sum() - 1:,} more)" if faulty.sum() > 1 else ""
        return f"{self.source}, column {name!r}, {unit} {self.cells.index[faulty.argmax()]}{more}"


def tidy(text: str) -> str:
    """One spelling of each accent, single spaces, and none at the ends."""
    visible = text.replace("\u200b", "").replace("\ufeff", "").replace("\0", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    return tidy(name).casefold()


@contextmanager
def decoding(source: str, kind: str) -> Iterator[None]:
    """Around a library's call. Each has its own errors, and built-in ones, for a damaged file."""
    try:
        yield
    except (PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        raise ValueError(f"{source} is damaged, or is not {kind} ({error}).") from error


def check_size(source: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    limits = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (rows * columns, MAX_CELLS),
        "bytes": (size, MAX_BYTES),
    }
    for unit, (count, most) in limits.items():
        if count > most:
            raise ValueError(f"{source} has more than {most:,} {unit}, which is the limit.")
