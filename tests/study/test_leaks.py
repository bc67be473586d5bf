import numpy as np
import pandas as pd
import pytest

LEAKS = {
    "reversed": lambda t: 2 - t.event,
    "with missing values": lambda t: t.event.mask(t.index % 3 == 0),
    "words": lambda t: t.event.map({0: "no", 1: "yes"}).mask(t.index % 3 == 0),
    "grades": lambda t: t.event * (1 + t.index % 4),
    "size": lambda t: t.event * (1 + t.a),
    "date of the event": lambda t: t.a.where(t.event == 1),
    "its name": lambda t: np.where(t.event, (t.index % 30).map("term {}".format), "none"),
}


@pytest.mark.parametrize("form", LEAKS)
def test_any_form_of_an_event_is_named(trial, read, form):
    t = trial()
    with pytest.raises(ValueError, match="'e' of X is a copy of adverse"):
        read(t.assign(e=LEAKS[form](t)))


def test_a_transformed_outcome_is_named(trial, read):
    t = trial().assign(y=np.random.default_rng(1).poisson(20, 2000))
    for leak in np.log(t.y).mask(t.a < 0.5), pd.Categorical(t.y):
        with pytest.raises(ValueError, match="'e' of X is a copy of outcome"):
            read(t.assign(e=leak))


def test_a_large_sorted_table_is_read_to_its_end(trial, read):
    t = trial(70_000).sort_values("event")
    with pytest.raises(ValueError, match="'e'"):
        read(t.assign(e=t.event))


def test_a_strong_predictor_and_a_match_by_chance_are_no_leaks(trial, read):
    t = trial()
    read(t.assign(e=np.where(t.index % 20, t.event, 1 - t.event)))
    read(t.assign(event=1.0 * (t.a == t.a.max())))
    read(t.assign(e=t.y.where(t.index < 8)))
