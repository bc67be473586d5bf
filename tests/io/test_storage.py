import io
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fwpolicy as fw
from tests.bedside import fitted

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


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


@pytest.mark.parametrize(
    ("ending", "value"),
    [
        ("slopes.npy", np.nan),
        ("offsets.npy", np.inf),
        ("cut.npy", np.nan),
        ("cut.npy", np.inf),  # Its prices may be infinite, but not its fraction.
        ("knots.npy", -np.inf),
    ],
)
def test_a_rule_that_is_not_finite_is_refused(saved, ending, value):
    name, content = next(pair for pair in members(saved).items() if pair[0].endswith(ending))
    spoilt = np.full_like(np.load(io.BytesIO(content)), value)
    with pytest.raises(ValueError, match=r"damaged.*its rule"):
        fw.load(rewritten(saved, {name: npy(spoilt)}))


@pytest.mark.parametrize(
    ("rule", "field", "prices"),
    [("sharp", "cut", [[np.inf, np.inf, 0]]), ("smooth", "lambdas", [np.inf] * 5)],
)
def test_an_infinite_price_is_kept(rule, field, prices, tmp_path):
    result = fitted(rule)
    priced = replace(result.policy.rule, **{field: np.array(prices)})
    replace(result, policy=replace(result.policy, rule=priced)).save(tmp_path / "policy.fwp")
    assert getattr(fw.load(tmp_path / "policy.fwp").policy.rule, field).tolist() == prices


def test_nothing_is_saved_or_loaded_past_the_size_limit(result, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("fwpolicy.io.archive.MAX_BYTES", sum(map(len, members(saved).values())) - 1)
    with pytest.raises(ValueError, match="too large"):
        fw.load(saved)
    with pytest.raises(ValueError, match="may unpack to at most"):
        result.save(tmp_path / "policy.fwp")


@pytest.mark.parametrize("liar", ["zip", "npy"])
def test_a_header_that_lies_about_a_size_costs_no_memory(saved, tmp_path, liar):
    parts = members(saved)
    name = next(name for name in parts if name.endswith("slopes.npy"))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**8,)}
    )
    lie = header.getvalue() if liar == "npy" else bytes(20_000_000)
    with zipfile.ZipFile(tmp_path / "lies.fwp", "w", zipfile.ZIP_DEFLATED) as archive:
        for each, content in (parts | {name: lie}).items():
            archive.writestr(each, content)
        archive.getinfo(name).file_size = min(len(lie), 1000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="damaged"):
        fw.load(tmp_path / "lies.fwp")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
