"""Each plot of the report, as a function from a result to a matplotlib figure.

None of them uses pyplot or changes a setting, and users' text is never read as mathematics.
"""

from fwpolicy.plots.trade_off import frontier, path

__all__ = ["frontier", "path"]
