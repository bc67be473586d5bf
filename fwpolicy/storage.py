"""Save and load results: a zip of named arrays and one versioned JSON document.

Loading builds only the plain records listed here, so it runs no code from the file. The records'
names and fields are the format: changing one needs a new FORMAT and a migration.
"""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fwpolicy.atomic import replacing
from fwpolicy.result import Result

FORMAT = 2
_DOCUMENT = "result.json"
_RECORDS = {
    "Category": "study.encoding",
    "Diagnostics": "facts",
    "Encoder": "study.encoding",
    "Estimate": "inference.measure",
    "Facts": "facts",
    "Fingerprint": "study.fingerprint",
    "Limit": "result",
    "LogisticRule": "no_harm.logistic",
    "Number": "study.encoding",
    "Policy": "policy",
    "Question": "rules.tree",
    "Result": "result",
    "SharpRule": "rules.sharp",
    "SmoothRule": "rules.smooth",
    "Surfaces": "rules.surfaces",
    "TreeRule": "rules.tree",
}


def save(result: Result, path: str | PathLike[str]) -> None:
    arrays: dict[str, np.ndarray] = {}
    document = {"fwpolicy_format": FORMAT, "result": _flatten(result, "result", arrays)}
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, indent=1))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | PathLike[str]) -> Result:
    """Open a result written by `Result.save`."""
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(_DOCUMENT))
            written = document["fwpolicy_format"]
            newer = written > FORMAT
            result = None if newer else _rebuild(document["result"], archive)
        except Exception as error:  # zipfile, zlib, json and NumPy each fail in their own ways.
            raise ValueError(f"{path} is damaged, or is not a saved result ({error}).") from error
    if newer:
        raise ValueError(
            f"{path} is in the newer format {written}, and this fwpolicy reads up to {FORMAT}. "
            "Upgrade fwpolicy to open it."
        )
    if not isinstance(result, Result):
        raise ValueError(f"{path} is damaged: it holds no result.")
    return result


def _record(name: str) -> type:
    return getattr(import_module(f"fwpolicy.{_RECORDS[name]}"), name)


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return {"array": f"{name}.npy"}
    if is_dataclass(value):
        saved = [field.name for field in fields(value) if field.metadata.get("saved", True)]
        parts = {key: _flatten(getattr(value, key), f"{name}.{key}", arrays) for key in saved}
        return {"record": _record(type(value).__name__).__name__, "fields": parts}
    if isinstance(value, dict):
        # Keys are the user's words, so arrays are named by position.
        items = enumerate(value.items())
        return {"map": {key: _flatten(part, f"{name}.{i}", arrays) for i, (key, part) in items}}
    if isinstance(value, tuple):
        return [_flatten(part, f"{name}.{i}", arrays) for i, part in enumerate(value)]
    return value


def _rebuild(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return tuple(_rebuild(part, archive) for part in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return np.load(io.BytesIO(archive.read(node["array"])), allow_pickle=False)
    parts = node["map" if "map" in node else "fields"]
    rebuilt = {key: _rebuild(part, archive) for key, part in parts.items()}
    if node.get("record") == "Number" and "dates" not in rebuilt:
        rebuilt["dates"] = _look_like_dates(rebuilt["knots"])
    return rebuilt if "map" in node else _record(node["record"])(**rebuilt)


def _look_like_dates(knots: np.ndarray) -> bool:
    """Format 1 did not say which columns were dates."""
    far = abs(knots) > 1e8  # over three years from 1970, and longer than most durations
    return bool(far.any() and np.all((far | (knots % 86_400 == 0)) & (abs(knots) < 5e9)))
