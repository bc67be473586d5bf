import numpy as np
import pandas as pd
import pytest

from fwpolicy.study.fingerprint import fingerprints, outcome_sizes, row_keys
from fwpolicy.study.study import read_study
from fwpolicy.study.table import as_table

COVARIATES = {
    "continuous": lambda rng, n: rng.random((n, 3)),
    "one binary": lambda rng, n: rng.integers(2, size=(n, 1)),
    "two binary": lambda rng, n: rng.integers(2, size=(n, 2)),
    "as many kinds as rows": lambda rng, n: rng.integers(8, size=(n, 3)),
    "mostly distinct": lambda rng, n: rng.integers(20, size=(n, 3)),
    "a fixed grid": lambda rng, n: np.linspace(0, 1, n)[:, None],
}


def draw(kind, seed, n=1000, binary=True):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(COVARIATES[kind](rng, n)).add_prefix("x")
    outcome = rng.integers(2, size=n) if binary else rng.normal(size=n)
    return frame.assign(arm=rng.integers(2, size=n), outcome=outcome)


def study_of(frame, **options):
    X = frame.drop(columns=["arm", "outcome"])
    return read_study(X, treatment=frame.arm, outcome=frame.outcome, **options)


def recogniser(frame):
    study = study_of(frame)
    (mark,) = fingerprints(study, study.encoder)

    def recognises(other, **options):
        features = mark.encoder.encode(mark.encoder.match(as_table(other)))[0]
        cohort = study_of(other, **options)
        return mark.matches(features, cohort.arm, 2, outcome_sizes(cohort))

    return recognises


@pytest.mark.parametrize("kind", COVARIATES)
def test_the_same_study_is_recognised_in_any_order_and_no_fresh_one_is(kind):
    frame = draw(kind, 0)
    recognises = recogniser(frame)
    assert recognises(frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    assert recognises(frame, lower_is_better=True)
    assert not any(recognises(draw(kind, seed, n)) for seed in range(1, 11) for n in (1000, 4000))


@pytest.mark.parametrize("kind", ["continuous", "two binary", "as many kinds as rows"])
def test_other_outcomes_of_the_same_people_are_recognised(kind):
    frame = draw(kind, 0)
    assert recogniser(frame)(frame.assign(outcome=np.arange(1000.0)).iloc[::-1])


@pytest.mark.parametrize(("kind", "binary"), [("continuous", True), ("two binary", False)])
def test_subsets_and_supersets_are_recognised(kind, binary):
    frame = draw(kind, 0, binary=binary)
    recognises = recogniser(frame)
    assert recognises(frame[:500])
    assert recognises(pd.concat([frame, draw(kind, 1, binary=binary)], ignore_index=True))
    assert not recognises(draw(kind, 1, binary=binary))


def test_a_blocked_design_used_again_is_a_fresh_cohort():
    blocked = {"x0": np.arange(1000) % 2, "x1": np.arange(1000) // 500}
    first, second = (
        draw("two binary", seed).assign(**blocked, arm=np.arange(1000) // 2 % 2) for seed in (0, 1)
    )
    assert recogniser(first)(first[::-1])
    assert not recogniser(first)(second)


def test_a_fingerprint_says_little_about_any_one_person():
    members, strangers = draw("continuous", 0, 2000), draw("continuous", 1, 2000)
    study = study_of(members)
    (mark,) = fingerprints(study, study.encoder)
    assert 8 * mark.bits.nbytes <= study.rows / 4

    def agreeing(frame):
        features = mark.encoder.encode(mark.encoder.match(as_table(frame)))[0]
        keys = row_keys(*features.T, frame.arm.to_numpy())
        votes = np.array([mark._agreement(key[None]) for key in keys])
        return np.mean(votes > votes.mean())

    assert agreeing(members) == pytest.approx(0.69, abs=0.04)
    assert agreeing(strangers) == pytest.approx(0.5, abs=0.04)
