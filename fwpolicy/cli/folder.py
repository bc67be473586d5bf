"""A fit's folder: what goes in it, and the care that nothing there is lost."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from fwpolicy.api.result import Result, load
from fwpolicy.io.atomic import replacing, replacing_all

RESULT = "result.fwp"
NAMES = ("report.html", "summary.txt", "frontier.png", "frontier.csv", RESULT)
_GROUPS = "groups.csv"


def file_names(grouped: bool) -> tuple[str, ...]:
    return NAMES + (_GROUPS,) * grouped


def check_free(paths: Iterable[Path], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, what could not or should not be written."""
    for path in paths:
        if path.is_dir():
            raise ValueError(f"Cannot write {path}: it is a folder.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"{path} is also the input. Choose another --out.")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists. Choose another --out, or pass --overwrite.")
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise ValueError(f"Cannot write {path}: {parent} is not a folder that you can write.")


def write_folder(
    folder: Path, result: Result, about: Mapping[str, str], extra: Mapping[str, bytes] = {}
) -> None:
    """Every file takes its earlier one's place, or none does."""
    from fwpolicy import plots
    from fwpolicy.io.tables import encode_table
    from fwpolicy.report.export import export
    from fwpolicy.report.page import render

    contents = {
        "report.html": render(result, about).encode(),
        "summary.txt": f"{result}\n".encode(),
        "frontier.png": export(plots.frontier(result), "png"),
        "frontier.csv": encode_table(result.frontier, ".csv"),
        **extra,
    }
    if (groups := result.groups) is not None:
        contents[_GROUPS] = encode_table(groups.reset_index(allow_duplicates=True), ".csv")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing_all([folder / name for name in (*contents, RESULT)]) as (*drafts, saved):
        for draft, content in zip(drafts, contents.values(), strict=True):
            draft.write_bytes(content)
        result.save(saved)


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)


def load_result(path: Path) -> Result:
    return load(path / RESULT if path.is_dir() else path)
