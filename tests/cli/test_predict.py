import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fwpolicy.study.encoding import Number
from tests.report.fits import ARMS, MARKUP, MATHS, doses, study

IDS = ["007", "1e5", "NA", "12345678901234567890", " a b ", "-3", "1.50", "007"]


@pytest.fixture
def people(command, saved):
    table = study(seed=1, rows=8).iloc[:, 2::-1].assign(id=IDS)
    table.to_csv("people.csv", index=False)
    return table


def test_each_line_is_kept_as_it_was_written_with_the_arm_after_it(command, people):
    written = Path("people.csv").read_text().splitlines()
    lines = command("predict . people.csv").out.removeprefix("\ufeff").splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == written
    arms = [arm.replace("=", "'=") for arm in doses().policy.predict(people)]
    assert [line.rsplit(",", 2)[1] for line in lines] == ["policy_arm", *arms]
    assert "'=1+1" in arms


def test_a_workbook_holds_identifiers_and_labels_as_text(command, people):
    command("predict result.fwp people.csv --out new/arms.xlsx")
    *_, ids, arms, _ = openpyxl.load_workbook("new/arms.xlsx").active.iter_cols(min_row=2)
    assert [cell.value for cell in ids] == IDS
    assert [cell.value for cell in arms] == list(doses().policy.predict(people))
    assert {cell.data_type for cell in (*ids, *arms)} == {"s"}


def test_parquet_keeps_large_whole_numbers_beside_missing_ones(command, people):
    ids = pd.array([2**60 + 1, None] * 4, dtype="Int64")
    people.assign(id=ids).to_parquet("people.parquet")
    command("predict . people.parquet --out arms.parquet")
    found = pd.read_parquet("arms.parquet", dtype_backend="numpy_nullable")
    assert found.id.array.equals(ids)


def test_labels_are_matched_to_the_studys_and_new_ones_are_counted(command, saved):
    table = pd.DataFrame({MARKUP: 10, MATHS: ["B ", "a", "z"], "noise": 0})
    table.to_csv("people.csv", index=False)
    run = command("predict . people.csv --json")
    found = json.loads(run.out)
    assert found["policy_arm"][:2] == [ARMS[2], "none"]
    assert (found["unfamiliar"], found["policy_unfamiliar"]) == (1, [0, 0, 1])
    assert "1 of 3 rows" in run.err


def test_a_fractional_chance_needs_a_seed_and_is_shown(command, people):
    result = doses()
    coin = replace(result.policy.rule, cut=np.array([[np.inf, 0.0, 0.5]]))
    replace(result, policy=replace(result.policy, rule=coin)).save("result.fwp")
    assert "Pass --seed" in command("predict . people.csv").err
    found = json.loads(command("predict . people.csv --json --seed 1").out)
    assert min(found["policy_chance_none"]) == 0.5


def test_nothing_of_the_users_is_overwritten(command, people):
    assert "also the input" in command("predict . people.csv --out people.csv --overwrite").err
    assert command("predict . people.csv --out arms.csv").status == 0
    assert "arms.csv exists" in command("predict . people.csv --out arms.csv").err
    assert "already has a column 'policy_arm'" in command("predict . arms.csv").err


def test_an_absent_column_is_named(command, people):
    people.drop(columns="noise").to_csv("people.csv")
    assert "no column 'noise'" in command("predict . people.csv").err


def test_a_row_of_units_is_pointed_out(command, people):
    header, *rows = Path("people.csv").read_text().splitlines()
    assert "Is it a person?" not in command("predict . people.csv").err
    Path("people.csv").write_text("\n".join([header, "-,-,-,text", *rows]))
    assert "line 2 has no value" in command("predict . people.csv").err


@pytest.mark.parametrize(
    ("dates", "given", "refused"),
    [
        (True, "44596", True),
        (True, "0", True),
        (True, "4 Feb 2022", False),
        (True, "NA", False),
        (False, "2022-02-04", True),
        (False, "44596", False),
    ],
)
def test_day_numbers_are_not_taken_for_dates(command, dates, given, refused):
    result = doses()
    column = next(c for c in result.policy.encoder.columns if isinstance(c, Number))
    dated = replace(column, dates=dates)
    columns = tuple(dated if c is column else c for c in result.policy.encoder.columns)
    policy = replace(result.policy, encoder=replace(result.policy.encoder, columns=columns))
    replace(result, policy=policy).save("result.fwp")
    study(seed=1, rows=8).assign(**{column.name: given}).to_csv("people.csv", index=False)
    run = command("predict . people.csv")
    assert (run.status, "day numbers" in run.err) == (int(refused), refused)
