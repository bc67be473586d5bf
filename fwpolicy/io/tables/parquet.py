"""Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fwpolicy.io.tables.sheet import Sheet, check_size, decoding


def read_parquet(path: Path) -> Sheet:
    with decoding(path.name, "a Parquet file"):
        size = pq.read_metadata(path)
    check_size(path.name, size.num_rows, size.num_columns)
    with decoding(path.name, "a Parquet file"), pq.ParquetFile(path) as file:
        table = file.read()
    # Arrow's own types keep whole-number identifiers exact beside missing values.
    cells = table.to_pandas(
        ignore_metadata=True,
        types_mapper=lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind),
    )
    # Parquet itself keeps only categories of text.
    declared = (table.schema.pandas_metadata or {}).get("columns", [])
    codes = {c.get("field_name") for c in declared if c["pandas_type"] == "categorical"}
    return Sheet.from_frame(path.name, cells.astype(dict.fromkeys(codes & {*cells}, "category")))
