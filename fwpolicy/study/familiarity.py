"""Find the new rows, and the whole columns, that a study says nothing about."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from fwpolicy.study.encoding import Encoder, Number
from fwpolicy.study.thresholds import written

FEWEST_TO_REFUSE = 10


@dataclass(frozen=True)
class Screening:
    """Marks by row, and then counts by column."""

    far: Bool[np.ndarray, " rows"]
    """Some number is far outside the study's range."""
    blank: Bool[np.ndarray, " rows"]
    """There is no value at all, and the study had next to no such rows."""
    rare: Bool[np.ndarray, " rows"]
    """Some category, or missing value, was too rare in the study to learn from."""
    counts: Int[np.ndarray, "columns 4"]
    """The values that are present, unusual, far and rare."""

    @staticmethod
    def joined(parts: Sequence["Screening"]) -> "Screening":
        far, blank, rare = np.hstack([[part.far, part.blank, part.rare] for part in parts])
        return Screening(far, blank, rare, np.sum([part.counts for part in parts], axis=0))

    @property
    def unknown(self) -> Bool[np.ndarray, " rows"]:
        """The rows that get control."""
        return self.far | self.blank

    @property
    def unfamiliar(self) -> Bool[np.ndarray, " rows"]:
        return self.unknown | self.rare

    def check(self, encoder: Encoder) -> None:
        """Refuse a column that is mostly out of range: its other values are in doubt too."""
        for column, (present, unusual, *_) in zip(encoder.columns, self.counts, strict=True):
            if isinstance(column, Number) and present >= FEWEST_TO_REFUSE and 2 * unusual > present:
                low, high = (written(end, column.dates, 3) for end in column.extent.usual)
                if column.dates:
                    low, high = low.split()[0], high.split()[0]
                raise ValueError(
                    f"Column {column.name!r} is mostly outside the study's range: {unusual:,} of "
                    f"its {present:,} values are not between {low} and {high}. Check its units "
                    "and its codes for missing values. If they are right, the study says nothing "
                    "about these people."
                )

    def describe(self, encoder: Encoder, fate: str, given: str = "control") -> str:
        """`fate` is what becomes of rare values, and the `unknown` rows are `given` something."""

        def have(rows: np.ndarray) -> str:
            noun = "row" if len(rows) == 1 else "rows"
            return f"{rows.sum():,} of {len(rows):,} {noun} {'has' if rows.sum() == 1 else 'have'}"

        far_in, rare_in = (
            ", ".join(repr(encoder.names[i]) for i in np.flatnonzero(counts))
            for counts in self.counts.T[2:]
        )
        rare = self.rare & ~self.unknown
        sentences = [
            f"{have(self.far)} a value far outside the study's range, in {far_in}.",
            f"{have(self.blank)} no value in any column that the policy reads.",
            f"Such rows get {given}.",
            f"{have(rare)} a category or a missing value that the study had too few of to learn "
            f"from, in {rare_in}. Those values {fate}.",
        ]
        marks = self.far, self.blank, self.unknown, rare
        return " ".join(said for said, rows in zip(sentences, marks, strict=True) if rows.any())


def screen(
    encoder: Encoder, columns: Sequence[np.ndarray], rows: int
) -> tuple[Float[np.ndarray, "rows features"], Screening]:
    """The features of matched columns, and what is wrong with them."""
    missing, unusual, far = np.zeros((3, len(columns), rows), dtype=bool)
    values = list(columns)
    for i, column in enumerate(encoder.columns):
        if isinstance(column, Number):
            values[i] = column.read(values[i])
            unusual[i], far[i] = column.extent.unusual(values[i]), column.extent.far(values[i])
        missing[i] = pd.isna(values[i])
    # A tree that treats everyone alike reads nothing.
    features, rare = encoder.encode(values) if values else (np.zeros((rows, 0)), far.T)
    blank = missing.all(axis=0) & (bool(values) and not encoder.knows_blanks)
    rare = rare.T & ~blank
    counts = np.column_stack([marks.sum(axis=1) for marks in (~missing, unusual, far, rare)])
    by_row = np.array([far.any(axis=0), blank, rare.any(axis=0)])
    return features, Screening(by_row[0], by_row[1], by_row[2], counts)
