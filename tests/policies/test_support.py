"""A policy leaves out the rows that are charged their worst case, and only those."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import fwpolicy as fw
from fwpolicy.nuisance.positivity import drop_unsupported
from fwpolicy.policies.support import learn_support
from fwpolicy.steps import read_study


def two_arms(treated):
    chances = np.column_stack([1 - treated, treated])
    return np.where(chances < 0.015, 0, chances)


SHAPES = {
    "thin treatment": lambda z: two_arms(expit(-1.5 - 1.2 * z[:, 0])),
    "thin control": lambda z: two_arms(expit(2 + z[:, :4].sum(axis=1))),
    "both ends": lambda z: two_arms(expit(2 * (z[:, 0] - z[:, 1]))),
    "contraindication": lambda z: two_arms(0.4 * ((z[:, 0] < 0.5) | (z[:, 1] < 0))),
    "three arms": lambda z: np.column_stack([z[:, 2] < 1.5, z[:, 0] < 1, z[:, 1] > -1]) / 3,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_support_holds_on_new_rows(shape):
    own, new = np.random.default_rng(0).standard_normal((2, 5000, 6))
    support = learn_support(ndtr(own), SHAPES[shape](own))
    truth = SHAPES[shape](new) > 0
    lacking = ~(truth[:, :1] & truth[:, 1:])
    assert lacking.mean() > 0.01
    assert np.mean(support(ndtr(new)) == lacking) < 0.06 * lacking.mean()


def test_features_that_cannot_tell_leave_nobody_out():
    features, hidden = np.random.default_rng(0).random((2, 3000, 3))
    assert learn_support(features, two_arms(0.5 * (hidden[:, 0] > 0.6)), enough=0.01) is None


def people(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((1000, 4)), columns=list("abcd"))
    return X, (X.a > 0.6) & (X.b > 0.5), rng


@cache
def contraindicated(rule, grouped=False):
    """Everyone benefits, and the limit would allow treating everyone."""
    X, never, rng = people(0)
    arm = rng.binomial(1, 0.5 * ~never)
    roles = {"outcome": rng.binomial(1, 0.3 + 0.4 * arm), "adverse": rng.binomial(1, 0.02, 1000)}
    roles |= {"groups": never, "max_group_harm": 0.1} if grouped else {}
    limit = 0.008 if rule == "soft" else 0.05
    return fw.fit(X, treatment=arm, **roles, max_harm=limit, propensity=0.5 * ~never, rule=rule)


@pytest.mark.parametrize("rule", ["soft", "sharp", "smooth"])
def test_a_saved_policy_leaves_out_the_unsupported_and_treats_their_neighbours(rule, tmp_path):
    result = contraindicated(rule)
    result.save(tmp_path / "result.fwp")
    policy = fw.load(tmp_path / "result.fwp").policy
    own, never, _ = people(0)
    chances = policy.predict_proba(own)[:, 1]
    assert not chances[never].any()
    np.testing.assert_array_equal(policy.unsupported(own), never)
    assert "withholds an arm" in " ".join(str(result).split())
    assert chances.mean() == pytest.approx(
        result.share_treated, abs=1e-6 if rule != "smooth" else 0.02
    )
    assert result.harm.upper - result.harm.estimate < 0.03

    X, never, _ = people(1)
    chances = policy.predict_proba(X)[:, 1]
    assert np.mean(chances[never] > 0) < 0.03
    beside = ~never & (X.a > 0.5) & (X.b > 0.4)
    assert chances[beside].mean() > 0.6 * chances[~never].mean() > 0.1


def test_effects_are_extrapolated_there_and_their_bounds_say_so():
    result, (X, never, _) = contraindicated("sharp"), people(0)
    effects = result.effects(X)
    assert effects.harm[never].abs().max() < 0.1
    assert (effects.harm_upper[never] == 1).all() and (effects.harm_upper[~never] < 0.2).all()
    found = result.explain(X[never].iloc[0])
    assert (found.arm, found.left_out) == (0, (1,)) and "cannot compare" in str(found)


@pytest.mark.parametrize(("rows", "kept"), [(2000, False), (20_000, True)])
def test_a_large_study_weights_by_smaller_propensities(rows, kept):
    rng = np.random.default_rng(0)
    arm, outcome = rng.integers(2, size=(2, rows))
    study = read_study(rng.random((rows, 1)), treatment=arm, outcome=outcome)
    propensity = np.vstack([[0.99, 0.01], np.full((rows - 1, 2), 0.5)])
    assert drop_unsupported(study, propensity).all() == kept


def test_someone_without_one_arm_gets_the_next_best():
    X, never, rng = people(0)
    chances = np.where(never.to_numpy()[:, None], [0.5, 0.5, 0], 1 / 3)
    arm = rng.multinomial(1, chances).argmax(axis=1)
    roles = {"outcome": rng.binomial(1, 0.2 + 0.3 * arm), "adverse": rng.binomial(1, 0.02, 1000)}
    given = dict(enumerate(chances.T))
    result = fw.fit(X, treatment=arm, control=0, **roles, max_harm=0.08, propensity=given)
    found = result.policy.predict_proba(X)
    assert not found[never, 2].any()
    assert found[never, 1].mean() > 0.9 and found[~never, 2].mean() > 0.9


def test_a_limited_group_may_lack_overlap_altogether():
    result = contraindicated("sharp", grouped=True)
    X, never, _ = people(0)
    assert not result.policy.predict(X)[never].any() and result.share_treated > 0.6
