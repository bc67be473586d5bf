"""`fwpolicy fit`: from a study's file to a folder with the policy and its report."""

import sys
from argparse import Namespace
from typing import Any

from fwpolicy.api.fit import fit
from fwpolicy.api.no_harm import fit_no_harm
from fwpolicy.api.simplify import MAX_DEPTH
from fwpolicy.cli.cache import keep_compiled_programs
from fwpolicy.cli.columns import expand, pairs
from fwpolicy.cli.finish import finish
from fwpolicy.cli.folder import check_free, file_names
from fwpolicy.cli.study import open_study, read_arguments
from fwpolicy.io.tables import Sheet
from fwpolicy.problem.reading import read_share


def run(options: Namespace) -> None:
    _check(options)
    check_free(
        (options.out / name for name in file_names(bool(options.groups))),
        options.overwrite,
        [options.file],
    )
    values = open_study(options)
    arguments = read_arguments(values, options)
    arguments |= {
        "policy_columns": expand(values.sheet, options.policy_columns) or None,
        "rule": options.rule,
        "progress": sys.stderr.isatty(),
    }
    if options.hidden_confounding is None:
        del arguments["hidden_confounding"]
    adverse = arguments.pop("adverse")
    harms = list(adverse or ())
    arguments["max_group_harm"] = _read_limit(
        options.max_group_harm, "--max-group-harm", values.sheet, harms
    )
    keep_compiled_programs()
    if _no_harm_alone(options):
        result = fit_no_harm(**arguments, max_harm=options.max_hurt, bound=options.hurt_bound)
    else:
        result = fit(
            **arguments,
            adverse=adverse,
            max_harm=_read_limit(options.max_harm, "--max-harm", values.sheet, harms),
            max_treated=options.max_treated,
            max_cost=options.max_cost,
            max_hurt=options.max_hurt,
            hurt_bound=options.hurt_bound,
        )
    if options.tree_depth is not None:
        result = result.simplify(options.tree_depth)
    finish(options, result, {"Study": options.file.name})


def _no_harm_alone(options: Namespace) -> bool:
    """Whether the share hurt has the only limit, so that a cost is taken off the gain."""
    others = options.adverse or (options.max_treated, options.max_cost) != (None, None)
    return options.max_hurt is not None and not others and options.rule != "smooth"


def _check(options: Namespace) -> None:
    if bool(options.adverse) != bool(
        options.max_harm or (options.adverse and options.max_group_harm)
    ):
        raise ValueError("Give --adverse with its --max-harm, or neither.")
    if options.max_group_harm and not options.groups:
        raise ValueError("--max-group-harm needs --groups, which says who is in which group.")
    if options.max_hurt is not None:
        read_share(options.max_hurt, "max_hurt")
    if options.tree_depth not in (None, *range(1, MAX_DEPTH + 1)):
        raise ValueError(f"--tree-depth must be 1 to {MAX_DEPTH}, not {options.tree_depth}.")


def _read_limit(words: list[str], option: str, sheet: Sheet, events: list[str]) -> Any:
    if not words:
        return None
    given = pairs(words, option)
    if isinstance(given, dict):
        return {
            sheet.names[sheet.position(name)]: _share(word, option) for name, word in given.items()
        }
    if len(events) > 1:
        example = " ".join(f"{name}=SHARE" for name in events)
        raise ValueError(f"{option} needs a limit for each adverse event: {example}.")
    return _share(given, option)


def _share(word: str, option: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"{option} must be a share, such as 0.01, not {word!r}.") from None
