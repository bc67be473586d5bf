"""Markdown tables."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def page(title: str, *paragraphs: str) -> str:
    source = "Written by `python -m experiments.no_harm`."
    return "\n\n".join([f"# {title}", source, *paragraphs]) + "\n"
