import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from fwpolicy.study.encoding import learn_encoder
from fwpolicy.study.table import as_table


def encode(X, new=None):
    encoder = learn_encoder(as_table(X))
    return encoder.encode(encoder.match(as_table(X if new is None else new)))


def test_skewed_numbers_become_their_ranks():
    x = np.random.default_rng(0).lognormal(0, 3, (2000, 1))
    np.testing.assert_allclose(encode(x)[0][:, 0], rankdata(x) / 2000, atol=0.02)


@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_units_do_not_matter(seed, scale, shift):
    x = np.random.default_rng(seed).normal(size=(100, 2)).round(1)
    features = encode(x)[0]
    assert (features.min(), features.max()) == (0, 1)
    np.testing.assert_allclose(encode((x + shift) * scale)[0], features, atol=1e-5)


def test_each_kind_of_column_keeps_its_information():
    codes = np.arange(60) % 3
    frame = pd.DataFrame(
        {
            "word": np.array(["a", "b", None])[codes],
            "category": pd.Categorical(codes * 10),
            "flag": pd.array(np.array([True, False, None])[codes], dtype="boolean"),
            "count": pd.array(np.array([1, 5, None])[codes], dtype="Int64"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(codes, unit="D"),
        }
    )
    for name in frame:
        features, unfamiliar = encode(frame[[name]])
        assert len(np.unique(features, axis=0)) == 3, name
        assert not unfamiliar.any()


def test_an_unseen_level_is_the_average_person():
    frame = pd.DataFrame({"site": ["a"] * 10 + ["b"] * 20 + ["c"] * 30})
    features, unfamiliar = encode(frame, pd.DataFrame({"site": ["z", None, "a"]}))
    np.testing.assert_allclose(features[:2], [encode(frame)[0].mean(axis=0)] * 2, rtol=1e-6)
    assert unfamiliar[:, 0].tolist() == [True, True, False]


def test_numbers_with_a_stray_word_are_refused():
    with pytest.raises(ValueError, match=r"'age'.*'sixty'"):
        encode(pd.DataFrame({"age": [*map(str, range(20, 70)), "sixty"]}))


@pytest.mark.parametrize("size", [1e-310, 1e300, 1e307])
def test_numbers_of_any_size_become_their_ranks(size):
    x = np.random.default_rng(0).standard_normal((2000, 1))
    np.testing.assert_allclose(encode(x * size)[0][:, 0], rankdata(x) / 2000, atol=0.03)
