"""Save and load results as plain records, in a versioned archive.

Loading builds only the records listed here, so it runs no code from the file. Their saved names and
their fields are the format: changing one needs a new FORMAT and a migration.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fwpolicy.diagnostics.records import (
    Diagnostics,
    Draws,
    FitSummary,
    GroupEstimates,
    Horizon,
    Lacking,
    Risk,
    Sensitivity,
)
from fwpolicy.inference.certificate import Limit
from fwpolicy.inference.measure import Estimate
from fwpolicy.io.archive import Archive, TooLargeError, write_archive
from fwpolicy.io.atomic import replacing
from fwpolicy.io.migration import from_format_1
from fwpolicy.policies.effects.model import EffectModel
from fwpolicy.policies.effects.standing import Standing
from fwpolicy.policies.policy import Policy
from fwpolicy.policies.rules.expansion import AtomExpansion
from fwpolicy.policies.rules.logistic import LogisticRule
from fwpolicy.policies.rules.sharp import SharpRule
from fwpolicy.policies.rules.smooth import SmoothRule
from fwpolicy.policies.rules.soft import SoftRule
from fwpolicy.policies.rules.support import Index, Support
from fwpolicy.policies.rules.tree import Question, TreeRule
from fwpolicy.report.records import ResultRecord
from fwpolicy.study.encoding import Category, Encoder, Number
from fwpolicy.study.extent import Extent
from fwpolicy.study.fingerprint import Fingerprint
from fwpolicy.study.groups import Group
from fwpolicy.study.scales import Scales

FORMAT = 3
_RECORDS: dict[str, type] = {
    "Category": Category,
    "Diagnostics": Diagnostics,
    "Draws": Draws,
    "EffectModel": EffectModel,
    "Encoder": Encoder,
    "Estimate": Estimate,
    "Extent": Extent,
    "Facts": FitSummary,
    "Fingerprint": Fingerprint,
    "Horizon": Horizon,
    "Index": Index,
    "Group": Group,
    "GroupEstimates": GroupEstimates,
    "Lacking": Lacking,
    "Limit": Limit,
    "LogisticRule": LogisticRule,
    "Number": Number,
    "Policy": Policy,
    "Question": Question,
    "Result": ResultRecord,
    "Risk": Risk,
    "Scales": Scales,
    "Sensitivity": Sensitivity,
    "SharpRule": SharpRule,
    "SmoothRule": SmoothRule,
    "SoftRule": SoftRule,
    "Standing": Standing,
    "Support": Support,
    "Surfaces": AtomExpansion,
    "TreeRule": TreeRule,
}
_NAMES = {record: name for name, record in _RECORDS.items()}
# An infinite price treats nobody.
_MAY_BE_INFINITE = {(SharpRule, "cut"), (SmoothRule, "lambdas")}


def save(result: ResultRecord, path: str | PathLike[str]) -> None:
    record = ResultRecord(**{f.name: getattr(result, f.name) for f in fields(ResultRecord)})
    arrays: dict[str, np.ndarray] = {}
    document = {"fwpolicy_format": FORMAT, "result": _flatten(record, "result", arrays)}
    with replacing(path) as file:
        write_archive(file, document, arrays)


def load(path: str | PathLike[str]) -> ResultRecord:
    with Path(path).open("rb") as file:
        try:
            archive = Archive(file)
            document = archive.document()
            written = document["fwpolicy_format"]
            if written <= FORMAT:
                return _checked(_rebuild(document["result"], archive, written))
        except TooLargeError as error:
            raise ValueError(f"{path} is too large, or is damaged. {error}") from error
        except Exception as error:  # zipfile, zlib, json and NumPy each fail in their own ways.
            raise ValueError(f"{path} is damaged, or is not a saved result ({error}).") from error
    raise ValueError(
        f"{path} is in the newer format {written}, and this fwpolicy reads up to {FORMAT}. "
        "Upgrade fwpolicy to open it."
    )


def _saved(record: Any) -> dict[str, Any]:
    return {saved: getattr(record, name) for saved, name in _field_names(record).items()}


def _field_names(record: Any) -> dict[str, str]:
    """The fields that are saved, by their names in the file."""
    kept = (field for field in fields(record) if field.metadata.get("saved", True))
    return {field.metadata.get("saved_as", field.name): field.name for field in kept}


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return {"array": f"{name}.npy"}
    if is_dataclass(value):
        parts = {
            key: _flatten(part, f"{name}.{key}", arrays) for key, part in _saved(value).items()
        }
        return {"record": _NAMES[type(value)], "fields": parts}
    if isinstance(value, dict):
        # Keys are the user's words, so arrays are named by position.
        items = enumerate(value.items())
        return {"map": {key: _flatten(part, f"{name}.{i}", arrays) for i, (key, part) in items}}
    if isinstance(value, tuple):
        return [_flatten(part, f"{name}.{i}", arrays) for i, part in enumerate(value)]
    return value


def _rebuild(node: Any, archive: Archive, written: int) -> Any:
    if isinstance(node, list):
        return tuple(_rebuild(part, archive, written) for part in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return archive.array(node["array"])
    parts = node["map" if "map" in node else "fields"]
    rebuilt = {key: _rebuild(part, archive, written) for key, part in parts.items()}
    if "map" in node:
        return rebuilt
    name = node["record"]
    current = from_format_1(name, rebuilt) if written == 1 else rebuilt
    names = _field_names(_RECORDS[name])
    return _RECORDS[name](**{names[saved]: value for saved, value in current.items()})


def _checked(result: Any) -> ResultRecord:
    if not isinstance(result, ResultRecord):
        raise ValueError("it holds no result")
    policy = result.policy
    if not all(_finite((policy.encoder, policy.rule, result.effect_model, result.standing))):
        raise ValueError("its rule is not finite")
    with np.errstate(all="ignore"):
        chances = policy.rule.chances(np.outer([0, 0.5, 1], np.ones(len(policy.encoder.sources))))
    valid = (chances >= 0).all() and (chances.sum(axis=1) <= 1 + 1e-6).all()
    if not valid or chances.shape != (3, len(policy.arms) - 1):
        raise ValueError("its rule does not give chances of its arms")
    return result


def _finite(value: Any, or_infinite: bool = False) -> Iterator[bool]:
    if is_dataclass(value):
        for name, part in _saved(value).items():
            yield from _finite(part, (type(value), name) in _MAY_BE_INFINITE)
    elif isinstance(value, tuple):
        for part in value:
            yield from _finite(part)
    elif isinstance(value, float | np.ndarray):
        yield bool((np.isfinite(value) | (or_infinite & np.isposinf(value))).all())
