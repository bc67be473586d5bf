"""The commands and their options. Nothing heavy is imported here, so --help is instant."""

import argparse
import codecs
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

_COLUMNS = "COLUMNS are names or ranges FIRST:LAST, separated by spaces or commas."
_FORMATS = "text, a workbook, Parquet, SAS, Stata, SPSS or R"
_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fwpolicy: error: {message}\nSee `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fwpolicy",
        description="Learn whom to treat when treatment can also harm, and certify the harm.",
    )
    parser.add_argument("--version", action="version", version=version("fwpolicy"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose, add_options in (
        ("demo", "fit a simulated IVF study, and write its report", _demo),
        ("fit", "learn a policy from a study's file, and write its report", _fit),
        ("predict", "add a saved policy's arm to each row of a file", _predict),
        ("explain", "show why a saved policy gives one person their arm", _explain),
        ("plan", "forecast what a study of another size would give", _plan),
        ("evaluate", "estimate a policy's gain and harm on a cohort", _evaluate),
    ):
        command = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        add_options(command)
        command.add_argument("--json", action="store_true", help="print JSON, for scripts")
    return parser


def _demo(parser: argparse.ArgumentParser) -> None:
    _output(parser, "DIR", "the folder to write (./fwpolicy-demo)", default=Path("fwpolicy-demo"))


def _fit(parser: argparse.ArgumentParser) -> None:
    _study(parser)
    add = parser.add_argument_group(
        "limits", "Give any of these, or none. A share is of everyone: 0.01 is 10 in 1,000."
    )
    add.add_argument(
        "--max-harm",
        metavar="SHARE",
        help="the most extra adverse events; with several, COLUMN=SHARE for each",
        **_LIST,
    )
    add.add_argument(
        "--max-group-harm", metavar="SHARE", help="the same within each of --groups", **_LIST
    )
    add.add_argument("--max-treated", type=float, metavar="SHARE", help="the most people treated")
    add.add_argument("--max-cost", type=float, metavar="COST", help="the most cost per person")
    add.add_argument(
        "--max-hurt",
        type=float,
        metavar="SHARE",
        help="the most people whose binary outcome is made worse; with no other limit, this is the "
        "no-harm criterion",
    )
    add.add_argument("--hurt-bound", choices="uw", default="u", help="the bound on that share (u)")
    add = parser.add_argument_group("the policy")
    add.add_argument("--policy-columns", metavar="COLUMNS", help="the ones it may use", **_LIST)
    add.add_argument("--tree-depth", type=int, metavar="N", help="make it a tree of this depth")
    add.add_argument(
        "--rule", choices=("soft", "sharp", "smooth"), default="soft", help="its form (soft)"
    )
    _output(parser, "DIR", "the folder to write", required=True)
    _reading(parser)


def _saved(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path, metavar="POLICY", help="a fit's folder or result.fwp")


def _predict(parser: argparse.ArgumentParser) -> None:
    _saved(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help=_FORMATS)
    parser.add_argument("--seed", type=int, help="draws the arm where its chance is fractional")
    parser.add_argument("--effects", action="store_true", help="add each row's benefit and harm")
    _output(parser, "FILE", "a .csv, .tsv, .xlsx or .parquet file (CSV on standard output)")
    _reading(parser)


def _explain(parser: argparse.ArgumentParser) -> None:
    _saved(parser)
    parser.add_argument("file", type=Path, metavar="FILE", help=_FORMATS)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--row", type=int, metavar="N", help="the person, counting from 1, if there are several")
    add("--where", metavar="COLUMN=VALUE", help="or the person with this value, such as an ID")
    _reading(parser)


def _plan(parser: argparse.ArgumentParser) -> None:
    _saved(parser)
    sizes = "the sizes to forecast (a half to 16 times the study's)"
    parser.add_argument("--rows", type=int, metavar="N", help=sizes, **_LIST)
    _output(parser, "FILE", "a .png or .svg file for the plot, or a .csv file for the table")


def _evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy",
        metavar="POLICY",
        help="a fit's folder or result.fwp, column=NAME for a column of arms, or all=ARM",
    )
    _study(parser)
    parser.add_argument("--versus", metavar="POLICY", help="another, for the paired difference")
    _reading(parser)


def _study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=_FORMATS)
    group = parser.add_argument_group("the study", _COLUMNS)
    add = group.add_argument
    add("--treatment", required=True, metavar="COLUMN", help="the arm that each row received")
    add("--control", metavar="ARM", help="the reference arm, unless arms are 0/1 or yes/no")
    add("--outcome", required=True, metavar="COLUMN", help="yes/no or a number; more is better")
    better = group.add_mutually_exclusive_group().add_argument
    better("--lower-is-better", action="store_true", default=None, help="less of it is better")
    higher = "more is better, which a time to an event must state"
    better(
        "--higher-is-better",
        action="store_false",
        default=None,
        dest="lower_is_better",
        help=higher,
    )
    add("--adverse", metavar="COLUMNS", help="adverse events, yes/no or in [0, 1]", **_LIST)
    add("--covariates", required=True, metavar="COLUMNS", help="known before treatment", **_LIST)
    add("--categorical", metavar="COLUMNS", help="covariates whose numbers are codes", **_LIST)
    by_arm = "a number, a column, or ARM=either for each arm"
    add("--propensity", metavar="CHANCE", help=f"known chances of treatment: {by_arm}", **_LIST)
    add("--cost", metavar="COST", help=f"what treatment costs: {by_arm}", **_LIST)
    add("--weights", metavar="COLUMN", help="sampling weights")
    add("--clusters", metavar="COLUMN", help="marks rows that are not independent")
    add("--groups", metavar="COLUMNS", help="subgroups to report on", **_LIST)
    add("--hidden-confounding", type=float, metavar="RATIO", help="an odds ratio to allow for")
    add("--confidence", type=float, default=0.95, metavar="LEVEL", help="of each bound (0.95)")
    add("--folds", type=int, default=5, metavar="N", help="for cross-fitting (5)")
    add("--seed", type=int, default=0, help="fixes the folds and the learners (0)")
    _times(parser)


def _times(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "times to an event",
        "With --time, a column of --outcome or --adverse is a status. Each option takes "
        "STATUS=VALUE for each, or one value for all. A --time with no name is the outcome's.",
    ).add_argument
    add("--time", metavar="COLUMN", help="how long each row was followed", **_LIST)
    add("--by", metavar="TIME", help="the horizon of a risk, in the same units", **_LIST)
    add("--up-to", type=float, metavar="TIME", help="make the outcome a mean time, up to this")
    add("--event", metavar="CODES", help="the statuses that are the event (1)", **_LIST)
    add("--censored", metavar="CODES", help="those that are censoring (0)", **_LIST)
    add("--competing", metavar="CODES", help="those that compete (other small numbers)", **_LIST)


def _output(parser: argparse.ArgumentParser, kind: str, purpose: str, **more: Any) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar=kind, help=purpose, **more)
    add("--overwrite", action="store_true", help="replace earlier output")


def _reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="the worksheet or R frame, where several have the columns")
    add("--encoding", type=_encoding, help="of the file's text (UTF-8, or as the file says)")
    add("--decimal", choices=".,", metavar="MARK", help="'.' or ',', where the file leaves doubt")
    add("--missing", metavar="WORD", help="more spellings of no value, such as -99", **_LIST)
    add("--keep-case", action="store_true", help="tell labels apart by case, as in Aa and AA")


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known encoding") from None
