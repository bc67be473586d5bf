"""What --json prints. Numbers are shares and the user's own units, never per 1,000."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from fwpolicy.api.result import Result
from fwpolicy.diagnostics.records import GroupEstimates


def show_json(document: Mapping[str, Any]) -> None:
    # JSON has no infinity, so a bound that is not finite becomes null.
    finite = json.loads(json.dumps(document), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def records(by_name: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: asdict(record) for name, record in by_name.items()}


def describe_groups(by_group: Iterable[GroupEstimates]) -> list[dict[str, Any]]:
    return [
        asdict(own.group) | {"rows": own.rows, "estimates": records(own.estimates)}
        for own in by_group
    ]


def describe_result(result: Result) -> dict[str, Any]:
    arms, draws = result.policy.arms, result.facts.diagnostics.draws
    return {
        "kind": result.kind,
        "certified": result.certified,
        "caveat": result.caveat,
        "confidence": result.confidence,
        "rows": result.facts.rows,
        "arms": arms,
        "arm_shares": result.facts.diagnostics.arm_shares,
        "columns": result.policy.columns,
        "estimates": records(result.estimates),
        "limits": records(result.limits),
        "everyone": {str(a): records(e) for a, e in zip(arms[1:], result.everyone, strict=True)},
        "advantage": asdict(result.advantage),
        "hidden_confounding": result.facts.hidden_confounding,
        "robustness": result.robustness,
        "groups": describe_groups(result.by_group),
        "draws": draws and asdict(draws),
        "risks": records(result.facts.risks),
        "horizons": records(result.facts.horizons),
        "incidence": {name: table.tolist() for name, table in result.facts.incidence.items()},
        "disagreement": result.facts.disagreement,
        "given_up": result.given_up and asdict(result.given_up),
        "tree": result.given_up and str(result.policy),
        "seed": result.facts.seed,
        "versions": result.facts.versions,
    }
