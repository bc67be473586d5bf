import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fwpolicy as fw

FIXTURES = Path(__file__).parent / "fixtures"
STUDY = fw.datasets.simulate("binary", 1000)
FRAME = pd.DataFrame(STUDY.X).add_prefix("x").assign(name=[f"patient {i}" for i in range(1000)])


@pytest.fixture(scope="module")
def result():
    roles = {name: getattr(STUDY, name) for name in ("treatment", "outcome", "adverse")}
    return fw.fit(FRAME, **roles, max_harm=0.1)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "policy.fwp"
    result.save(path)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes):
    other = path.with_name("changed.fwp")
    with zipfile.ZipFile(other, "w") as archive:
        for name, content in (members(path) | changes).items():
            archive.writestr(name, content)
    return other


@pytest.mark.filterwarnings("ignore::fwpolicy.UnfamiliarValuesWarning")
def test_a_loaded_result_is_the_same(result, saved):
    loaded = fw.load(saved)
    assert (str(loaded), loaded.gain, loaded.harm) == (str(result), result.gain, result.harm)
    pd.testing.assert_frame_equal(loaded.frontier, result.frontier)
    np.testing.assert_array_equal(loaded.policy.predict(FRAME), result.policy.predict(FRAME))


def test_the_file_holds_no_rows(saved):
    for name, content in members(saved).items():
        assert b"patient" not in content
        if name.endswith(".npy"):
            assert max(np.load(io.BytesIO(content)).shape) < 500, name


@pytest.mark.parametrize("rule", ["sharp", "smooth", "tree", "paper"])
def test_files_in_format_1_still_open(rule):
    expected = json.loads((FIXTURES / "format1.json").read_text())
    loaded = fw.load(FIXTURES / f"format1_{rule}.fwp")
    chances = loaded.policy.predict_proba(pd.DataFrame(expected["rows"]))
    np.testing.assert_allclose(chances, expected[rule]["chances"], atol=1e-9)
    assert loaded.gain.lower == expected[rule]["gain_lower"]
    assert "per 1,000" in str(loaded)


@given(st.floats(0, 0.999))
def test_a_damaged_file_is_refused_or_unaffected(result, saved, where):
    content = bytearray(saved.read_bytes())
    at, damaged = int(where * len(content)), saved.with_name("damaged.fwp")
    damaged.write_bytes(content[:at])
    with pytest.raises(ValueError, match="damaged"):
        fw.load(damaged)
    content[at] ^= 0xFF
    damaged.write_bytes(content)
    try:
        loaded = fw.load(damaged)
    except ValueError as error:
        assert "damaged" in str(error)
    else:  # The byte was one of the zip's own, such as a date.
        loaded.save(damaged)
        assert members(damaged) == members(saved)


def test_a_newer_format_is_named(saved):
    with pytest.raises(ValueError, match=r"newer format 99.*Upgrade"):
        fw.load(rewritten(saved, {"result.json": '{"fwpolicy_format": 99}'}))


def test_loading_builds_no_unknown_record_and_unpickles_nothing(saved):
    document = members(saved)["result.json"].replace(b'"Policy"', b'"Path"')
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    array = next(name for name in members(saved) if name.endswith(".npy"))
    for changes in ({"result.json": document}, {array: pickled.getvalue()}):
        with pytest.raises(ValueError, match="damaged"):
            fw.load(rewritten(saved, changes))


def test_a_failed_save_leaves_the_earlier_file_whole(result, tmp_path, monkeypatch):
    path = tmp_path / "policy.fwp"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(np, "save", None)
    with pytest.raises(TypeError):
        result.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
