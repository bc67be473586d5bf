"""Read and write tables as people save them.

A file becomes a `Sheet` of cells as they were written. `Values` then says what a column means.
"""

from fwpolicy.io.tables.formats import read_sheet
from fwpolicy.io.tables.sheet import Sheet
from fwpolicy.io.tables.values import Values
from fwpolicy.io.tables.writing import encode_table, format_of

__all__ = ["Sheet", "Values", "encode_table", "format_of", "read_sheet"]
