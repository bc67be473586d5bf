"""What a saved file gives away."""

import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import fwpolicy as fw
from tests.bedside import RULES, fitted, registry


def numbers_in(path):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("result.json").decode()
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]]
    dates = np.array(re.findall(r"\d{4}-\d\d-\d\d", text), "M8[s]").astype(float)
    written = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text), float)
    return np.concatenate([dates, written, *(array.ravel() for array in arrays)])


@pytest.mark.parametrize("rule", RULES)
def test_no_number_in_the_file_is_one_persons(rule, tmp_path):
    X, _ = registry()
    fitted(rule).save(tmp_path / "policy.fwp")
    born = (X.born - pd.Timestamp(0)).dt.total_seconds()
    own = np.concatenate([born[born != 0], X.number, X.marker.dropna()])
    assert not np.isin(own, numbers_in(tmp_path / "policy.fwp")).any()


def test_counts_under_five_are_withheld(tmp_path):
    X, roles = registry()
    rows = np.arange(len(X))
    roles |= {"adverse": rows < 3, "outcome": np.where(rows % 500, roles["outcome"], np.nan)}
    fw.fit(X, **roles, max_harm=0.1).save(tmp_path / "policy.fwp")
    with zipfile.ZipFile(tmp_path / "policy.fwp") as archive:
        facts = json.loads(archive.read("result.json"))["result"]["fields"]["facts"]["fields"]
    assert facts["events"]["map"] == {"adverse": None}
    assert facts["missing"]["map"] == {"outcome": None, "adverse": 0}
    loaded = fw.load(tmp_path / "policy.fwp")
    assert not len(loaded.facts.diagnostics.calibration["adverse"])
    text = " ".join(str(loaded).split())
    assert "fewer than five adverse events" in text
    assert "Fewer than five rows lack a value for outcome" in text


def test_a_column_that_the_policy_may_not_read_keeps_no_quantiles(tmp_path):
    X, roles = registry()
    fitted("sharp").save(tmp_path / "policy.fwp")
    learned = fitted("sharp").fitted.study.encoder.columns[-1]
    assert learned.name == "number"
    assert not np.isin(learned.knots, numbers_in(tmp_path / "policy.fwp")).any()
    with pytest.raises(ValueError, match="learned from these people"):
        fw.evaluate(
            fw.load(tmp_path / "policy.fwp"), X[200:], **{n: r[200:] for n, r in roles.items()}
        )
    assert fw.evaluate(fitted("sharp"), X, **roles).held_out
