"""The files of SAS, Stata, SPSS and R. Values that a file declares missing become missing.

Each library is imported on first use, so that no other file waits for it.
"""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fwpolicy.io.tables.grid import choose_table
from fwpolicy.io.tables.sheet import Sheet, check_size, decoding

READSTAT = {
    ".dta": ("read_dta", "a Stata file"),
    ".sav": ("read_sav", "an SPSS file"),
    ".zsav": ("read_sav", "an SPSS file"),
    ".sas7bdat": ("read_sas7bdat", "a SAS data set"),
    ".xpt": ("read_xport", "a SAS transport file"),
}
_XPORT_RECORD = 80
"""A transport file has no count of its rows, so only its length shows that it was cut short."""


def read_readstat(path: Path, encoding: str | None) -> Sheet:
    import pyreadstat

    reader, kind = READSTAT[path.suffix.lower()]
    read = getattr(pyreadstat, reader)
    if reader == "read_xport" and path.stat().st_size % _XPORT_RECORD:
        raise ValueError(f"{path.name} is damaged, or is not {kind} (it ends within a record).")
    kind += ", or needs --encoding"
    with decoding(path.name, kind):
        about = read(path, metadataonly=True, encoding=encoding)[1]
    check_size(path.name, about.number_rows or 0, about.number_columns)
    # Stata's date formats are a language, of which the library knows a few phrases.
    forms = [form for form in about.original_variable_types.values() if form]
    days = [form for form in forms if form.replace("-", "").startswith(("%td", "%d"))]
    times = [form for form in forms if form.replace("-", "").lower().startswith("%tc")]
    with decoding(path.name, kind):
        frame, about = read(
            path, encoding=encoding, extra_date_formats=days, extra_datetime_formats=times
        )
    sets = about.value_labels
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if reader in ("read_sas7bdat", "read_xport") and (found := [*filter(Path.exists, catalogs)]):
        with decoding(found[0].name, "a SAS catalog"):
            sets = pyreadstat.read_sas7bcat(found[0], encoding=encoding)[1].value_labels
    labels = {name: sets[key] for name, key in about.variable_to_label.items() if key in sets}
    return Sheet.from_frame(path.name, frame, labels)


def read_r(path: Path, expected: Collection[str], title: str | None, encoding: str | None) -> Sheet:
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **_R_CLASSES}
    # The warnings are about classes, such as a tibble's, that are read as their parents.
    with decoding(path.name, "an R file"), warnings.catch_warnings(action="ignore"):
        read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
        content = read(path, constructor_dict=classes, default_encoding=encoding)
    objects = content if isinstance(content, dict) else {path.stem: content}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if not frames:
        raise ValueError(f"{path.name} holds no data frame.")
    headers = {name: [frame.columns] for name, frame in frames.items()}
    frame = frames[choose_table(path.name, headers, expected, title)]
    labels = frame.attrs.pop("labels")
    return Sheet.from_frame(path.name, frame, labels)


def _series(vector: Any) -> pd.Series:
    """Empty for a list, a matrix or a frame within the frame."""
    if isinstance(vector, pd.Series):
        return vector
    vector = getattr(vector, "values", vector)
    if not isinstance(vector, np.ndarray) or vector.size != len(vector):
        return pd.Series()
    column, missing = pd.Series(np.ma.getdata(vector).ravel()), np.ma.getmaskarray(vector)
    return column.convert_dtypes().mask(np.ravel(missing)) if missing.any() else column


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Series:
    levels = np.array([None, *attributes["levels"]], dtype=object)
    return pd.Series(levels[np.ma.filled(getattr(codes, "values", codes), 0)], dtype="category")


def _frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    series = {str(name): _series(column) for name, column in columns.items()}
    frame = pd.DataFrame({name: each for name, each in series.items() if len(each)})
    frame.attrs = {"labels": {name: each.attrs.get("labels", {}) for name, each in series.items()}}
    return frame


def _labelled(vector: Any, attributes: Mapping[str, Any]) -> pd.Series:
    """A column that haven read from another package."""
    column = _series(vector)
    column = column.mask(column.isin(attributes.get("na_values", [])))
    if "na_range" in attributes:
        column = column.mask(column.between(*attributes["na_range"]))
    labels: Any = attributes.get("labels")
    if hasattr(labels, "dims"):
        words = labels[labels.dims[0]].values.tolist()
        column.attrs["labels"] = dict(zip(labels.values.tolist(), words, strict=True))
    return column


def _integer64(vector: Any, _: Any) -> pd.Series:
    whole = pd.Series(np.asarray(vector, np.float64).view(np.int64), dtype="Int64")
    return whole.mask(whole == np.iinfo(np.int64).min)


_R_CLASSES: dict[str | bytes, Any] = {
    "data.frame": _frame,
    "factor": _factor,
    "ordered": _factor,
    "Date": lambda days, _: pd.to_datetime(_series(days).astype(float), unit="D").dt.date,
    "POSIXct": lambda seconds, _: pd.to_datetime(_series(seconds).astype(float), unit="s"),
    "haven_labelled": _labelled,
    "labelled": _labelled,
    "integer64": _integer64,
}
