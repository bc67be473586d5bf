"""Markdown tables and pages."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from experiments.truth import too_many_breaches


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def page(module: str, title: str, *paragraphs: str) -> str:
    source = f"Written by `python -m experiments.{module}`."
    return "\n\n".join([f"# {title}", source, *paragraphs]) + "\n"


def count(flags: pd.Series) -> str:
    flags = flags.dropna().astype(bool)
    return f"{flags.sum()} of {len(flags)} ({flags.mean():.1%})" if len(flags) else ""


def mean(values: pd.Series) -> str:
    """The mean, with its standard error."""
    return f"{values.mean():.3f} ({values.sem():.3f})"


def verdict(what: str, flags: dict[str, pd.Series]) -> str:
    excess = too_many_breaches({name: each.astype(bool) for name, each in flags.items()})
    where = ", ".join(["pooled"] * excess.pooled + excess.scenarios) or "nowhere"
    return f"{what} significantly above 5% (pooled, or alone after Holm's adjustment): {where}."


def refresh_manual(out: Path, name: str, measured: str) -> None:
    """Put a study's table between the markers of its page, where `out` has docs/ beside it."""
    manual = out.parent / "docs" / f"{name}.md"
    if manual.exists():
        before, _, after = re.split("<!-- /?measured -->", manual.read_text(encoding="utf-8"))
        text = f"{before}<!-- measured -->\n\n{measured}\n\n<!-- /measured -->{after}"
        manual.write_text(text, encoding="utf-8")
