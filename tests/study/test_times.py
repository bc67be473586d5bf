"""Times and statuses as people record them: the same response, or an error that says why."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fwpolicy as fw

RNG = np.random.default_rng(0)
ROWS = 400
X, ARM = pd.DataFrame(RNG.random((ROWS, 2)), columns=["a", "b"]), np.arange(ROWS) % 2
TIME, STATUS = RNG.integers(0, 700, ROWS), RNG.choice(3, ROWS, p=[0.5, 0.3, 0.2])
FLAG, DAY = STATUS == 1, pd.Timedelta(days=1)
WORDS = np.array(["Alive", "relapse", "dead"])[STATUS]
FIRST = np.arange(ROWS) < 12


def read(adverse, X=X, **roles):
    roles = {"treatment": ARM, "outcome": RNG.random(ROWS), "adverse": adverse} | roles
    return fw.steps.read_study(X, **roles).responses["adverse"]


@pytest.mark.parametrize(
    ("time", "status", "options"),
    [
        (TIME.tolist(), STATUS.astype(float), {}),
        (TIME.astype(str), STATUS.astype(str), {}),
        (pl.Series(TIME), pl.Series(STATUS), {}),
        (pd.Series(TIME, dtype="Int64"), pd.Series(STATUS, dtype="category"), {}),
        (pd.Series(TIME) * DAY, STATUS, {"by": 365 * DAY}),
        (TIME.astype("m8[D]"), STATUS, {"by": np.timedelta64(365, "D")}),
        ((TIME / 365.25).astype(np.float32), STATUS, {"by": 365 / 365.25}),
        (TIME, WORDS, {"event": "Relapse", "censored": "alive", "competing": ["dead"]}),
        (TIME, STATUS + 1, {"event": 2, "censored": 1}),
        (TIME, np.where(FIRST & FLAG, 4, STATUS), {"event": {1, 4}}),
        (TIME, np.where(FIRST & (STATUS == 0), 9, STATUS), {"censored": [0, 9]}),
    ],
)
def test_every_way_of_writing_a_follow_up_gives_one_response(time, status, options):
    found, clean = read(fw.risk(time, status, **{"by": 365} | options)), (TIME <= 365) & FLAG
    np.testing.assert_array_equal(found.values, clean)
    np.testing.assert_array_equal(found.status, STATUS)
    np.testing.assert_allclose(found.time, TIME / 365, rtol=1e-6)


@pytest.mark.parametrize("status", [FLAG, np.where(FLAG, "Yes", "no "), FLAG.astype(str)])
def test_a_flag_is_a_status(status):
    np.testing.assert_array_equal(fw.risk(TIME, status, by=365).status, FLAG)


def test_a_censoring_flag_is_read_once_its_meaning_is_stated():
    flag = pd.Series(1 - FLAG, name="CNSR")
    with pytest.raises(ValueError, match="'CNSR' may mark censoring with 1"):
        fw.risk(TIME, flag, by=365)
    np.testing.assert_array_equal(fw.risk(TIME, flag, by=365, event=0, censored=1).status, FLAG)


@pytest.mark.parametrize(
    ("time", "status", "options", "message"),
    [
        (np.where(FIRST, -1, TIME), STATUS, {}, "time is negative in 12 rows"),
        (np.where(FIRST, np.inf, TIME), STATUS, {}, "infinite"),
        (np.where(FIRST, 9999, TIME), STATUS, {}, "9999.*code for a missing value"),
        (np.where(FLAG, TIME, np.nan), FLAG, {}, "no event needs a time too"),
        (TIME, np.where(FLAG, 1, np.nan), {}, "status is blank.*write 0"),
        (np.where(FLAG, TIME, np.nan), np.where(FLAG, 1, np.nan), {}, "all the others had an"),
        (np.datetime64("2020-01-01") + TIME, STATUS, {}, "time holds dates"),
        (TIME.astype("m8[D]"), STATUS, {}, "both be numbers, or both durations"),
        (TIME[1:], STATUS, {}, "time has 399 rows, but status has 400"),
        (pd.Series(TIME)[::-1], pd.Series(STATUS), {}, "index of status differs"),
        (TIME, np.where(FIRST, 9, STATUS), {}, "holds 9, whose meaning is unknown"),
        (TIME, np.where(FIRST, -1, STATUS), {}, "holds -1, whose meaning is unknown"),
        (TIME, STATUS, {"competing": []}, "holds 2, whose meaning is unknown"),
        (STATUS, TIME, {}, "whose meaning is unknown"),
        (TIME, WORDS, {"event": "relapse", "censored": "alive"}, "holds 'dead', whose meaning"),
        (TIME, FLAG + 1, {}, "no 0.*event=2, censored=1"),
        (np.where(FLAG, TIME, 700), 1 - FLAG, {}, "very end of follow-up"),
        (TIME, STATUS, {"event": 3}, "event= names 3, but status holds only 0, 1, 2"),
        (TIME, STATUS, {"event": 0}, "cannot have two meanings"),
        (TIME, STATUS, {"by": 0}, "by must be a number above 0"),
        (TIME, STATUS, {"by": "1 year"}, "by must be a number above 0"),
        (TIME, STATUS, {"by": 3650}, "past the follow-up.*supports one of about 600"),
        (TIME + 5, STATUS, {"by": 1}, "all come after its horizon of 1"),
        (TIME[1:], STATUS[1:], {}, "adverse has 399 rows, but X has 400"),
        (pd.Series(TIME)[::-1], STATUS, {}, "index of adverse differs from that of X"),
    ],
)
def test_a_doubtful_record_is_refused(time, status, options, message):
    with pytest.raises(ValueError, match=message):
        read(fw.risk(time, status, **{"by": 365} | options))


def test_each_arm_must_reach_the_horizon():
    closed_early = np.where(ARM, np.minimum(TIME, 300), TIME)
    with pytest.raises(ValueError, match="in the arm 1, too few people are followed"):
        read(fw.risk(closed_early, STATUS * (closed_early == TIME), by=365))


def test_nobody_need_reach_it_if_everyone_has_had_the_event():
    assert read(fw.risk(TIME, np.ones(ROWS), by=1000)).values.all()


@pytest.mark.parametrize("column", [TIME, STATUS])
def test_a_time_or_a_status_among_the_covariates_is_refused(column):
    with pytest.raises(ValueError, match="'later' of X is a copy of adverse"):
        read(fw.risk(TIME, STATUS, by=365), X.assign(later=column))


def test_an_outcome_must_say_which_way_is_better():
    for outcome in fw.risk(TIME, FLAG, by=365), fw.mean_time(TIME, FLAG, up_to=365):
        with pytest.raises(ValueError, match="needs lower_is_better"):
            fw.fit(X, treatment=ARM, outcome=outcome)
        with pytest.raises(ValueError, match="needs lower_is_better"):
            fw.evaluate(1, X, treatment=ARM, outcome=outcome)


def test_a_mean_time_of_a_few_events_would_give_their_times_away():
    outcome = fw.mean_time(TIME, np.isin(np.arange(ROWS), np.flatnonzero(TIME < 99)[:3]), up_to=365)
    with pytest.raises(ValueError, match="would give those people's times away"):
        read(None, outcome=outcome, lower_is_better=False)


def test_a_mean_time_is_an_outcome_with_no_competing_event():
    with pytest.raises(ValueError, match=r"name them all, as in event=\[1, 2\]"):
        fw.mean_time(TIME, STATUS, up_to=365)
    with pytest.raises(ValueError, match="adverse must be the chance of an event"):
        read(fw.mean_time(TIME, STATUS, up_to=365, event=[1, 2]))
