"""A figure as the bytes of a picture, for a file or a notebook."""

import io
import warnings
from threading import Lock
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure

# Text stays text, so that the browser's fonts draw any script, and one figure gives one file.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "fwpolicy"}
_EXPORTING = Lock()  # Those settings belong to the process, and overlapping calls would mix them.


class Plot(Figure):
    """A figure that a notebook shows even before pyplot has set its display up."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return export(self, "png"), {"width": round(self.get_figwidth() * self.dpi)}


def export(figure: Figure, kind: Literal["png", "svg"]) -> bytes:
    picture = io.BytesIO()
    with _EXPORTING, matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|.* does not support .* natively")
        figure.savefig(picture, format=kind, dpi=150, metadata={"Date": None})
    return picture.getvalue()
