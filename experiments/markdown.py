"""Markdown tables and pages."""

from collections.abc import Iterable, Sequence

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
