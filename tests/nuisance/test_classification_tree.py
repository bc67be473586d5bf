import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from fwpolicy.nuisance.classification_tree import grow_tree


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([300, 2_000, 20_000]))
def test_the_regions_are_those_of_scikit_learns_tree(seed, classes, rows):
    rng = np.random.default_rng(seed)
    inputs = rng.random((rows, 6), dtype=np.float32)
    inputs[:, 4], inputs[:, 5] = (3 * inputs[:, 4]).round(), 1
    lean = 2 * (inputs[:, 0] > 0.3) + 3 * inputs[:, 1] * (inputs[:, 4] > 1) - 2
    labels = rng.binomial(classes - 1, 1 / (1 + np.exp(-lean))) - 1
    sample, needed = rng.permutation(rows)[: rows * 3 // 4], 12

    found = grow_tree(inputs, labels, sample, needed)

    least = needed / np.log(2) / len(sample)
    tree = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=8, min_impurity_decrease=least, random_state=0
    ).fit(inputs[sample], labels[sample])
    assert same_partition(found.of_row, tree.apply(inputs))
    shares = found.importance / max(found.importance.sum(), 1)
    assert shares == pytest.approx(tree.feature_importances_)


def test_a_cut_separates_neighbouring_floats():
    low = np.nextafter(np.float32(1), np.float32(0))
    inputs, labels = np.repeat([[low], [np.float32(1)]], 20, axis=0), np.repeat([0, 1], 20)
    assert same_partition(grow_tree(inputs, labels, np.arange(40), 5).of_row, labels)


def test_too_few_rows_to_split_make_one_region():
    inputs = np.arange(15, dtype=np.float32)[:, None]
    labels = (inputs[:, 0] > 7).astype(int)
    assert not grow_tree(inputs, labels, np.arange(15), 0.1).of_row.any()


@pytest.mark.parametrize("beyond", [np.inf, np.nan])
def test_a_cut_that_separates_no_rows_ends_the_search(beyond):
    labels = np.arange(100) % 2
    inputs = np.where(labels, beyond, 0).astype(np.float32)[:, None]
    assert not grow_tree(inputs, labels, np.arange(100), 5.0).of_row.any()
