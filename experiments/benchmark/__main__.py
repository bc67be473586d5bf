"""Time entries, each in a process of its own, and print a line of Markdown as each one ends."""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.benchmark.entries import PREDICTS, Entries, slug
from experiments.benchmark.real import TABLES, Absent
from experiments.benchmark.timing import Timing
from experiments.markdown import table

_HEADER = ["entry", "input", "whole process (s)", "a later call (s)", "peak (GiB)"]
_HEADLINE = ("acic", "stroke", "catheter")
GROUPS = {
    "headline": [
        *(f"{name}/{entry}" for name in _HEADLINE for entry in ("fit", "econml")),
        "start/fit*",
        "start/econml",
    ],
    "real": [f"{name}/*" for name in TABLES],
}
_RATIOS = [
    *((f"{name}/{peer}", f"{name}/fit", "call") for name in TABLES for peer in ("econml", "grf")),
    ("start/econml", "start/fit", "process"),
    ("start/econml", "start/fit-cached", "process"),
    *((f"{size}/econml", f"{size}/fit", "call") for size in ("3k", "100k")),
    *((f"{size}/{slug(PREDICTS[1])}", f"{size}/predict", "call") for size in ("1", "1m")),
    *((f"{size}/fit-censored", f"{size}/fit", "call") for size in ("3k", "100k")),
    ("1m/fit", "100k/fit", "call"),
]


def select(names: list[str], wanted: list[str], unwanted: list[str]) -> list[str]:
    def matching(words: list[str]) -> set[str]:
        found = set()
        for pattern in (pattern for word in words for pattern in GROUPS.get(word, [word])):
            if not (own := {name for name in names if fnmatchcase(name, pattern)}):
                raise ValueError(f"No entry is called {pattern!r}. --list shows their names.")
            found |= own
        return found

    chosen = matching(wanted) - matching(unwanted)
    return [name for name in names if name in chosen]


def line(name: str, timing: Timing) -> str:
    cells = [
        name,
        "{:,} × {}".format(*timing.shape) if any(timing.shape) else "",
        f"{timing.process:.1f}",
        "" if timing.call is None else f"{timing.call:.3g}",
        "" if timing.peak is None else f"{timing.peak / 2**30:.2f}",
    ]
    return table(_HEADER, [cells]).splitlines()[-1]


def ratios(found: dict[str, Timing]) -> list[tuple[str, str]]:
    return [
        (
            f"{slow} over {fast}, {'a later call' if part == 'call' else 'whole process'}",
            f"{getattr(found[slow], part) / getattr(found[fast], part):.2f}×",
        )
        for slow, fast, part in _RATIOS
        if slow in found and fast in found
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.benchmark", description=__doc__)
    patterns = f"names, patterns such as 'stroke/*', or the groups {' and '.join(GROUPS)}"
    parser.add_argument("entries", nargs="*", default=["*"], help=f"{patterns} (all)")
    parser.add_argument("--skip", nargs="+", default=[], help="entries to leave out")
    parser.add_argument("--list", action="store_true", help="print their names, and time nothing")
    parser.add_argument("--data", type=Path, help="a folder with ist.csv and rhc.csv, or their .gz")
    options, found = parser.parse_args(), {}
    with TemporaryDirectory() as folder:
        entries = dict(Entries(Path(folder), options.data))
        try:
            names = select(list(entries), options.entries, options.skip)
        except ValueError as error:
            parser.error(str(error))
        if options.list:
            print("\n".join(names))
            return
        print(table(_HEADER, []), flush=True)
        for name in names:
            try:
                found[name] = entries[name]()
            except Absent as reason:
                print(f"Skipping {name}: {reason}.", file=sys.stderr)
                continue
            print(line(name, found[name]), flush=True)
    if compared := ratios(found):
        print("\n" + table(["ratio", "measured"], compared))


if __name__ == "__main__":
    main()
