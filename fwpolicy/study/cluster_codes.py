"""Read the clusters' numeric codes, such as a site's, as the category that they stand for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fwpolicy.study.encoding import KEPT_LEVELS
from fwpolicy.study.table import Table, as_values


def codes_as_categories(table: Table, cluster: np.ndarray, labels: np.ndarray) -> Table:
    """A code has one value for each cluster: its label, or a whole number close to the others'."""
    if len(labels) > KEPT_LEVELS:
        return table
    first = np.unique(cluster, return_index=True)[1]
    numbered = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float)

    def is_code(values: np.ndarray) -> bool:
        own = values[first]
        if own.dtype.kind not in "iuf" or len(np.unique(own)) < len(own):
            return False
        counts = (own == own.round()).all() and np.ptp(own) < 2 * len(own)
        return (counts or np.array_equal(own, numbered)) and np.array_equal(own[cluster], values)

    columns = {name: as_values(column) for name, column in table.columns.items()}
    codes = {name: pd.Categorical(values) for name, values in columns.items() if is_code(values)}
    return replace(table, columns=table.columns | codes)
