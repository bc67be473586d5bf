import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fwpolicy as fw
from tests.api.test_time_to_event import roles, trial

STUDY = "--treatment arm --propensity 0.5 --covariates age --outcome death"
EVALUATE = f"evaluate all=1 trial.csv {STUDY} --json"


@pytest.fixture
def frame(tmp_path):
    X, arm, deaths, bleeds = trial()
    columns = dict(zip(["death_day", "death", "day", "bleed"], [*deaths, *bleeds], strict=True))
    frame = pd.DataFrame({"age": X.age, "arm": arm, **columns}).astype({"death": int})
    frame["fate"] = np.array(["Lost", "bleed", "died"])[frame.bleed]
    frame.to_csv(tmp_path / "trial.csv", index=False)
    return frame


def estimates(run):
    assert run.status == 0, run.err
    return [each["estimate"] for each in json.loads(run.out)["estimates"].values()]


@pytest.mark.parametrize(
    ("options", "mean_time"),
    [
        ("--adverse bleed --time death=death_day bleed=day --lower-is-better", False),
        ("--adverse bleed --time outcome=death_day,bleed=day --up-to 365 --higher-is-better", True),
        (
            "--adverse fate --time death=death_day fate=day --lower-is-better --event fate=bleed "
            "--censored fate=lost --competing fate=died,moved",
            False,
        ),
    ],
)
def test_a_file_gives_what_python_gives(command, frame, options, mean_time):
    expected = fw.evaluate(1, frame[["age"]], **roles(mean_time=mean_time)).estimates.values()
    found = estimates(command(f"{EVALUATE} --by 365 {options}"))
    assert found == pytest.approx([each.estimate for each in expected], rel=1e-4)


def test_a_labelled_status_is_named_by_its_labels_or_its_codes(command, frame, tmp_path):
    labels = {"death": {0: "Alive", 1: "Dead"}}
    pyreadstat.write_sav(frame, tmp_path / "trial.sav", variable_value_labels=labels)
    line = f"{EVALUATE} --time death_day --by 365 --lower-is-better"
    expected, labelled = estimates(command(line)), line.replace(".csv", ".sav")
    assert "'Alive', 'Dead', whose meaning is unknown" in command(labelled).err
    for codes in "--event 1 --censored 0", "--event dead --censored Alive":
        assert estimates(command(f"{labelled} {codes}")) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time death_day --by 365", "--lower-is-better or --higher-is-better"),
        ("--time death_day --lower-is-better", "needs a horizon"),
        ("--by 365", "--by is only for a column that --time gives"),
        ("--up-to 365", "--up-to needs the outcome's --time"),
        ("--time bleed=day --by 365", "--time names 'bleed', which is not --outcome"),
        ("--time death_day --by 1y --lower-is-better", "by must be a number"),
        ("--time death_day --by 99999 --lower-is-better", "past the follow-up"),
        ("--time death_day --by 365 --lower-is-better --covariates death_day", "copy of outcome"),
    ],
)
def test_a_mistake_is_named(command, frame, options, message):
    run = command(f"fit trial.csv {STUDY} --out fit {options}")
    assert (run.status, message in run.err) == (1, True), run.err
