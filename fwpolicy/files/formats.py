"""Choose the reader by a file's extension."""

from collections.abc import Collection
from pathlib import Path

from fwpolicy.files.delimited import read_delimited
from fwpolicy.files.packages import READSTAT, read_r, read_readstat
from fwpolicy.files.parquet import read_parquet
from fwpolicy.files.sheet import Sheet, check_size
from fwpolicy.files.workbook import read_workbook

_UNREAD = (".xlsb", ".numbers", ".zip", ".json", ".feather", ".pkl")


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
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_workbook(path, expected, worksheet)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if suffix in READSTAT:
        return read_readstat(path, encoding)
    if suffix in (".rds", ".rda", ".rdata"):
        return read_r(path, expected, worksheet, encoding)
    return read_delimited(path, expected, encoding)
