"""Choose the reader or the writer by a file's extension."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from fwpolicy.files.delimited import encode_delimited, read_delimited
from fwpolicy.files.excel import encode_excel, read_excel
from fwpolicy.files.parquet import encode_parquet, read_parquet
from fwpolicy.files.sheet import Sheet, check_size

_WRITTEN = (".csv", ".tsv", ".xlsx", ".parquet")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".dta", ".sav", ".sas7bdat", ".xpt", ".rds", ".zip")


def read_sheet(
    path: Path,
    expected: Collection[str] = (),
    *,
    encoding: str | None = None,
    worksheet: str | None = None,
) -> Sheet:
    """The table in a file. Column names that are `expected` find its header and its worksheet."""
    suffix = path.suffix.lower()
    check_size(path.name, size=path.stat().st_size)
    if suffix in _UNREAD:
        raise ValueError(f"Cannot read {suffix} files. Save it as one of {', '.join(_WRITTEN)}.")
    if suffix in (".xlsx", ".xlsm"):
        return read_excel(path, expected, worksheet)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    return read_delimited(path, expected, encoding)


def format_of(path: Path) -> str:
    """The extension of a file that is to be written."""
    if path.suffix.lower() not in _WRITTEN:
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(_WRITTEN)}.")
    return path.suffix.lower()


def encode_table(table: pd.DataFrame, suffix: str, delimiter: str = ",") -> bytes:
    if suffix == ".xlsx":
        return encode_excel(table)
    if suffix == ".parquet":
        return encode_parquet(table)
    return encode_delimited(table, "\t" if suffix == ".tsv" else delimiter)
