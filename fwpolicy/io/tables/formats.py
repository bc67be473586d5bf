"""Choose the reader by a file's extension."""

from collections.abc import Collection
from pathlib import Path

from fwpolicy.io.tables.delimited import read_delimited
from fwpolicy.io.tables.packages import READSTAT, read_r, read_readstat
from fwpolicy.io.tables.parquet import read_parquet
from fwpolicy.io.tables.sheet import Sheet, check_size
from fwpolicy.io.tables.workbook import read_workbook

_UNREAD = (".xlsb", ".numbers", ".zip", ".json", ".feather", ".pkl", ".por")
_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
_R = (".rds", ".rda", ".rdata")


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
        raise ValueError(f"Cannot read {suffix} files. Save it as CSV, Excel (.xlsx) or Parquet.")
    if suffix == ".gz" and Path(path.stem).suffix.lower() in (
        *_WORKBOOKS,
        *_PARQUET,
        *READSTAT,
        *_R,
    ):
        raise ValueError(f"Unpack {path.name} first: only text is read gzipped.")
    if suffix in _WORKBOOKS:
        return read_workbook(path, expected, worksheet)
    if suffix in _PARQUET:
        return read_parquet(path)
    if suffix in READSTAT:
        return read_readstat(path, encoding)
    if suffix in _R:
        return read_r(path, expected, worksheet, encoding)
    return read_delimited(path, expected, encoding)
