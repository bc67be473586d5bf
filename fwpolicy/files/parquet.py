"""Parquet files."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fwpolicy.files.sheet import Sheet, check_size


def read_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            check_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
    except pa.ArrowException as error:
        raise ValueError(f"{path.name} is damaged, or is not a Parquet file.") from error
    if not table.num_rows:
        raise ValueError(f"{path.name} has no rows.")
    # Arrow's own types keep whole-number identifiers exact beside missing values.
    cells = table.to_pandas(
        ignore_metadata=True,
        types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind),
    )
    return Sheet(path.name, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def encode_parquet(table: pd.DataFrame) -> bytes:
    columns = [_one_type(column) for _, column in table.items()]
    file = io.BytesIO()
    pq.write_table(pa.table(columns, names=list(table.columns)), file)
    return file.getvalue()


def _one_type(column: pd.Series) -> pa.Array:
    """A spreadsheet's column may mix numbers and words, and is then kept as text."""
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.astype("string"))
