"""Turn covariates into features in [0, 1], the same way when fitting and when predicting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int, UInt8

from fwpolicy.runtime.threads import map_in_threads
from fwpolicy.study.disclosure import SMALLEST_GROUP, is_small, quantile_knots, rounded_ranks
from fwpolicy.study.extent import Extent, find_extent
from fwpolicy.study.table import (
    Table,
    as_levels,
    as_numbers,
    as_table,
    as_values,
    holds_categories,
    holds_dates,
)

MAX_COLUMNS = 1_000
MAX_LEVELS = 5_000
MAX_FEATURES = 2_000
KEPT_LEVELS = 200
_KNOTS = 64
_LARGEST = float(np.finfo(np.float32).max)
_NEGLIGIBLE = 0.001

Encoded = tuple[Float[np.ndarray, "rows features"], Bool[np.ndarray, " rows"]]


@dataclass(frozen=True)
class Number:
    """A number mapped through its quantiles. A missing value sits at the mean rank.

    With no quantiles, it is passed on as it is: that is enough for a fingerprint to hash.
    """

    name: str
    knots: Float[np.ndarray, " knots"]
    ranks: Float[np.ndarray, " knots"]
    mean_rank: float
    flags_missing: bool
    dates: bool
    """Whether the values are dates, as seconds since 1970."""
    extent: Extent

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def bare(self) -> "Number":
        """The column with nothing that was learned from its values."""
        return Number(self.name, np.zeros(0), np.zeros(0), 0.0, False, self.dates, Extent())

    def read(self, column: object) -> Float[np.ndarray, " rows"]:
        return as_numbers(column, _describe(self.name))

    def encode(self, column: object) -> Encoded:
        values = self.read(column)
        missing = np.isnan(values)
        if not len(self.knots):
            return values.clip(-_LARGEST, _LARGEST)[:, None], missing
        ranks = np.where(missing, self.mean_rank, _ranks(values, self.knots, self.ranks))
        if self.flags_missing:
            return np.column_stack([ranks, missing]), np.zeros_like(missing)
        return ranks[:, None], missing


@dataclass(frozen=True)
class Category:
    """One indicator for each common level (None is "missing").

    Any other level is the average person: each indicator takes its level's share of the study.
    """

    name: str
    levels: tuple[str | None, ...]
    shares: Float[np.ndarray, " levels"]

    @property
    def width(self) -> int:
        return 1 if len(self.levels) == 2 else len(self.levels)

    def encode(self, column: object) -> Encoded:
        codes, labels = as_levels(column)
        position = {level: i for i, level in enumerate(self.levels)}
        found = np.array([position.get(level, -1) for level in [*labels, None]])[codes]
        rows = np.vstack([np.eye(len(self.levels)), self.shares]).astype(np.float32)
        return rows[:, : self.width][found], found < 0


@dataclass(frozen=True)
class Encoder:
    """`positional` is the width of the array that was fitted, or None after a frame."""

    columns: tuple[Number | Category, ...]
    positional: int | None
    knows_blanks: bool
    """Whether the study had enough people with no value in any of these columns to learn from."""
    missing: UInt8[np.ndarray, "columns bytes"] | None = field(
        default=None, compare=False, metadata={"saved": False}
    )
    """Which of the study's rows lack each column, as packed bits. A selection does not keep it."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def sources(self) -> Int[np.ndarray, " features"]:
        """The column that each feature comes from."""
        return np.repeat(np.arange(len(self.columns)), [column.width for column in self.columns])

    def select(self, names: Iterable[str]) -> tuple["Encoder", Bool[np.ndarray, " features"]]:
        """The encoder of some columns only, and which of this one's features it makes."""
        kept = np.isin(self.names, list(names))
        columns = tuple(column for column, keep in zip(self.columns, kept, strict=True) if keep)
        blanks = self.knows_blanks if self.missing is None else _many_blank(self.missing[kept])
        return Encoder(columns, self.positional, blanks), kept[self.sources]

    def match(self, table: Table) -> list[object]:
        """The table's columns in this encoder's order."""
        if self.positional is not None and not (
            table.named and set(self.names) <= set(table.columns)
        ):
            if len(table.columns) != self.positional:
                raise ValueError(
                    f"X has {len(table.columns)} columns, but the policy was learned from an "
                    f"array with {self.positional}."
                )
            by_position = {f"x{i + 1}": c for i, c in enumerate(table.columns.values())}
            return [by_position[name] for name in self.names]
        if not table.named:
            raise ValueError(
                "X must be a data frame: the policy was learned from one, and finds its columns "
                f"by name ({', '.join(self.names)})."
            )
        absent = [repr(name) for name in self.names if name not in table.columns]
        if absent:
            raise ValueError(f"X lacks columns that the policy uses: {', '.join(absent)}.")
        return [table.columns[name] for name in self.names]

    def features(self, X: object) -> Float[np.ndarray, "rows features"]:
        """The features of a table or an array, with no check that the study saw such values."""
        return self.encode(self.match(as_table(X)))[0]

    def encode(
        self, columns: Sequence[object]
    ) -> tuple[Float[np.ndarray, "rows features"], Bool[np.ndarray, "rows columns"]]:
        """Features of matched columns, and the values that the study taught nothing about."""
        parts = [own.encode(given) for own, given in zip(self.columns, columns, strict=True)]
        features = np.concatenate([part for part, _ in parts], axis=1, dtype=np.float32)
        return features, np.column_stack([unfamiliar for _, unfamiliar in parts])


def learn_encoder(table: Table) -> Encoder:
    if not 1 <= len(table.columns) <= MAX_COLUMNS:
        raise ValueError(f"X must have 1 to {MAX_COLUMNS:,} columns, not {len(table.columns):,}.")

    def learn(name: str) -> Number | Category:
        values = table.columns[name]
        categories = holds_categories(values, _describe(name))
        return (_learn_category if categories else _learn_number)(name, values)

    columns = tuple(map_in_threads(learn, list(table.columns), table.rows))
    width = sum(column.width for column in columns)
    if not 1 <= width <= MAX_FEATURES:
        raise ValueError(
            f"X must come to 1 to {MAX_FEATURES:,} features, with one for each category level seen "
            f"at least {SMALLEST_GROUP} times, but it comes to {width:,}."
        )
    missing = np.array([np.packbits(pd.isna(as_values(c))) for c in table.columns.values()])
    return Encoder(columns, None if table.named else len(columns), _many_blank(missing), missing)


def enough_blanks(blank: np.ndarray) -> bool:
    """Whether so many rows have no value that giving them control would be another policy."""
    return bool(blank.sum() >= max(SMALLEST_GROUP, _NEGLIGIBLE * len(blank)))


def _many_blank(missing: UInt8[np.ndarray, "columns bytes"]) -> bool:
    return enough_blanks(np.unpackbits(np.bitwise_and.reduce(missing)))


def _ranks(values: np.ndarray, knots: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Interpolated, or the rank of the knot below where the slope between two knots overflows."""
    found = np.interp(values, knots, ranks)
    lost = ~np.isfinite(found)
    found[lost] = ranks[np.searchsorted(knots, values[lost], "right") - 1]
    return found.clip(0, 1)


def _describe(name: str) -> str:
    return f"Column {name!r} of X"


def _learn_number(name: str, column: object) -> Number:
    values = as_numbers(column, _describe(name))
    seen = np.sort(values[~np.isnan(values)])
    knots, ranks = quantile_knots(seen, min(_KNOTS, max(2, len(seen) // 8)))
    flags_missing, dates = 0 < len(seen) < len(values), holds_dates(column)
    if not len(knots):
        return Number(name, np.zeros(1), np.zeros(1), 0.0, flags_missing, dates, Extent())
    # A rare indicator's mean would be its count.
    least = min(SMALLEST_GROUP / len(seen), 0.5) * (len(knots) > 1)
    mean_rank = float(rounded_ranks(_ranks(seen, knots, ranks).mean().clip(least, 1 - least)))
    extent = find_extent(knots, ranks, seen[[0, -1]], dates)
    return Number(name, knots, ranks, mean_rank, flags_missing, dates, extent)


def _learn_category(name: str, column: object) -> Category:
    codes, labels = as_levels(column)
    if len(labels) > MAX_LEVELS:
        raise ValueError(
            f"{_describe(name)} has {len(labels):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Leave it out if it is an identifier, or group its levels."
        )
    counts = dict(zip([None, *labels], np.bincount(codes + 1), strict=True))
    common = [level for level, count in counts.items() if count >= SMALLEST_GROUP]
    levels = sorted(common, key=lambda level: (-counts[level], level or ""))[:KEPT_LEVELS]
    sizes = np.array([counts[level] for level in levels], dtype=int)
    others = len(codes) - sizes.sum()
    sizes[:1] += others * is_small(others)  # Or subtraction would give their count.
    return Category(name, tuple(levels), sizes / len(codes))
