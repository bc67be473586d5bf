"""`fwpolicy evaluate`: a policy's gain and harm on a cohort, alone or against another."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from fwpolicy.api.evaluation import evaluate
from fwpolicy.cli.as_json import describe_groups, records, show_json
from fwpolicy.cli.console import show
from fwpolicy.cli.folder import load_result
from fwpolicy.cli.study import find_arm, name_arms, open_study, read_arguments, read_arms
from fwpolicy.io.tables import Values

_COLUMN, _ALL = "column=", "all="


def run(options: Namespace) -> None:
    words = [word for word in (options.policy, options.versus) if word is not None]
    saved = {word: _load(word) for word in words if not word.startswith((_COLUMN, _ALL))}
    values = open_study(options)
    arguments = read_arguments(values, options, [result.policy for result in saved.values()])
    arms = name_arms(values, options.treatment, arguments["treatment"])
    policy, *other = (saved.get(word) or _given(word, values, arms) for word in words)
    found = evaluate(policy, versus=other[0] if other else None, **arguments)
    if not options.json:
        show(str(found))
        return
    parts = {"estimates": found, "versus": found.versus, "difference": found.difference}
    tables = {name: part and records(part.estimates) for name, part in parts.items()}
    about: dict[str, Any] = {
        "confidence": found.confidence,
        "rows": found.facts.rows,
        "caveat": found.caveat,
    }
    about["hidden_confounding"] = found.facts.hidden_confounding
    about["groups"] = {n: part and describe_groups(part.by_group) for n, part in parts.items()}
    show_json(about | tables | {"limits": records(found.limits)})


def _load(word: str) -> Any:
    if not Path(word).exists():
        raise ValueError(
            f"The policy {word!r} is no file or folder, nor {_COLUMN}NAME or {_ALL}ARM."
        )
    return load_result(Path(word))


def _given(word: str, values: Values, arms: dict[str, Any]) -> Any:
    if word.startswith(_ALL):
        return find_arm(word.removeprefix(_ALL), arms)
    name = word.removeprefix(_COLUMN)
    if any(isinstance(arm, str) for arm in arms.values()):
        given = read_arms(values, name, list(arms))
        return [arms.get(word, word) for word in given]
    return values.numbers(name)
